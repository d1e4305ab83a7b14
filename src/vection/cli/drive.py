"""`vection drive`: an export at the wheel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic.alias_generators import to_camel

from vection.core.console import VectionError, say, warn
from vection.core.tasks import Arrays
from vection.data.driving.simulator.environment import DrivingEnv
from vection.data.driving.simulator.trials import Trip, drive_routes
from vection.evaluation.replay import write_clip
from vection.formats.outputs import results
from vection.runtime.loading import load_policy


def drive_export(path: Path, output: Path, routes: range, condition: str | None = None) -> None:
    """`condition` is `empty`, `traffic` or `unseen-weather`; by default, the one that it was trained in."""
    if output.suffix.lower() != ".mp4":
        raise VectionError(f"{output} must end in .mp4")
    model = load_policy(path)
    say(f"Using {path} ({model.card['model']}, driving)")
    data = model.card.get("params", {}).get("data", {})
    if "successRate" not in model.card["metrics"] and data.get("format") != "synthetic":
        warn("this model was not trained in the simulator, so do not expect it to drive there")
    condition = condition or ("traffic" if data.get("synthetic", {}).get("traffic") else "empty")

    def driver(envs: list[DrivingEnv]) -> Arrays:
        return {name: np.array([value]) for name, value in model(**envs[0].observe())._asdict().items()}

    def trips() -> Iterator[Trip]:
        for route in routes:
            [trip] = drive_routes(driver, [route], to_camel(condition.replace("-", "_")), filmed=True)
            print(f"route {route}: {trip.outcome}")
            yield trip

    with results(output, [path, model.path]) as draft:
        write_clip(draft, trips())
    say(f"Wrote {output}")
