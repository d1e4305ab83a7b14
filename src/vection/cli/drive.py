"""`vection drive`: let an export drive in the built-in simulator, and save a video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic.alias_generators import to_camel

from vection.core.console import VectionError, say, warn
from vection.data.driving.simulator.trials import Trip
from vection.evaluation.filming import film_routes, knows_the_simulator, training_condition
from vection.evaluation.replay import write_clip
from vection.formats.outputs import results
from vection.runtime.loading import load_policy


def drive_export(path: Path, output: Path, routes: range, condition: str | None = None) -> None:
    """Let a driving export drive routes in the simulator, print each outcome, and write one video of them.

    Args:
        path: the export.
        output: the video, which must end in .mp4.
        routes: the routes' seeds.
        condition: `empty`, `traffic` or `unseen-weather`. The default is the one that it was trained in.
    """
    if output.suffix.lower() != ".mp4":
        raise VectionError(f"{output} must end in .mp4")
    model = load_policy(path)
    say(f"Using {path} ({model.card['model']}, driving)")
    if not knows_the_simulator(model):
        warn("this model was not trained in the simulator, so do not expect it to drive there")
    condition = to_camel(condition.replace("-", "_")) if condition else training_condition(model)
    with results(output, [path, model.path]) as draft:
        write_clip(draft, _announced(film_routes(model, routes, condition)))
    say(f"Wrote {output}")


def _announced(trips: Iterable[Trip]) -> Iterator[Trip]:
    """Yield each simulated drive unchanged, after printing its route's seed and its outcome."""
    for trip in trips:
        print(f"route {trip.seed}: {trip.outcome}")
        yield trip
