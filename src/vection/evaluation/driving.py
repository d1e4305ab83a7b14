"""Evaluating a driving model: its baselines, and closed-loop driving if it was trained in the simulator."""

from pathlib import Path

import numpy as np
import pandas as pd

from vection.core.console import say
from vection.core.tasks import DRIVING, Figures, Predict
from vection.data.driving.simulator import trials
from vection.data.manifest import Manifest
from vection.evaluation.batching import in_batches
from vection.evaluation.replay import route_map, write_clip
from vection.evaluation.report.page import Findings
from vection.formats.files import write_table
from vection.metrics.driving.scores import TURNING
from vection.params.schema import Params

MEANINGS = {
    **{f"{name}Mae": f"Mean absolute error of {name}, on recorded frames" for name in DRIVING.outputs},
    **{f"{name}MaeByCommand": f"Error of {name}, by command" for name in DRIVING.outputs},
    "steerMaeTurning": f"Error of steer where the recorded steering exceeds {TURNING}",
    "successRate": "Fraction of unseen routes driven in time: within 2 m of the lane's centre, "
    "with no collision and no red light",
    "inLaneRate": "The same within 1 m: no wheel over a line",
    "completion": "Mean fraction of a route that was driven",
    "laneDepartures": "Times per route that a wheel crossed a line",
    "successByCommand": "Fraction of stretches got through, by command",
    "successByCondition": "The same routes: empty, with traffic, and with traffic in weather never recorded",
    "collisionRate": "Fraction of routes that ended in a collision",
    "redLightRate": "Fraction of routes that ended by crossing a line at red",
    "constant": "The median of the training controls",
    "expert": "The driver that was recorded, who knows the route",
    "straight": "No steering",
    "neverBrakes": "The expert's steering and throttle, without the brake",
    "redrawn": "The model, with each junction's command redrawn among its exits. It should fail.",
}
MAX_MAPS = 200
"""The report shows the maps of at most this many routes, the worst first."""
PROBE_FRAMES = 64
"""The number of training frames on which a policy is checked for constant steering."""
MIN_STEERING_RANGE = 0.02
"""A policy whose steering varies by less than this over those frames is called constant."""


def baselines(trained_on: Manifest) -> dict[str, Predict]:
    """Return the baseline for errors on recorded frames: a policy that gives the median training controls."""
    medians = trained_on.table.reindex(columns=list(DRIVING.outputs)).median().fillna(0)
    return {
        "constant": lambda sample: {name: np.array(medians[name], np.float32) for name in DRIVING.outputs}
    }


def findings(
    predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
) -> Findings:
    """Check that a driving policy's steering varies, and let it drive if it learned in the simulator.

    It then drives `evaluate.routes` unseen routes, as do the baseline drivers. `routes.csv`, and a video of
    the worst route, are written to `folder`.

    Returns:
        The figures, verdicts, notes, maps and video for the report.
    """
    data = params.data
    verdicts = _constant_steering_verdict(predict_batch, trained_on.spread(PROBE_FRAMES))
    in_mix = any(source.format == "synthetic" for source in data.mix)
    if not (data.only_synthetic or data.synthetic_share or in_mix):
        note = "Low error on recorded frames does not show that a policy can drive."
        return Findings(verdicts=verdicts, notes=[note])
    seeds = range(params.evaluate.routes)
    policy = trials.by_policy(predict_batch)
    others = {
        "expert": trials.by_expert,
        "straight": trials.straight_ahead,
        "redrawn": trials.misdirected(predict_batch),
    }
    if data.synthetic.traffic:
        main = "traffic"
        conditions = list(trials.CONDITIONS)
        summarise = trials.traffic_figures
        others["neverBrakes"] = trials.never_braking
    else:
        main = "empty"
        conditions = ["empty"]
        summarise = trials.trip_figures

    def drive(who: str, driver: trials.Driver, condition: str) -> list[trials.Trip]:
        say(f"Driving {len(seeds):,} unseen routes: {who}, {condition}")
        return trials.drive_routes(driver, seeds, condition)

    trips = {condition: drive("model", policy, condition) for condition in conditions}
    _write_routes(folder / "routes.csv", trips)
    rates = {condition: summarise(driven)["successRate"] for condition, driven in trips.items()}
    notes = ["The simulator is flat and simple. Its figures do not compare with CARLA's."]
    if len(rates) > 1:
        listed = ", ".join(f"{condition} {rate:.0%}" for condition, rate in rates.items())
        notes.append(f"Success by condition: {listed}. The other figures are those with traffic.")
    worst_first = sorted(trips[main], key=lambda trip: (trip.completion, -max(trip.offsets)))
    [filmed] = trials.drive_routes(policy, [worst_first[0].seed], main, filmed=True)
    write_clip(folder / "drive.mp4", [filmed])
    return Findings(
        figures=summarise(trips[main]) | ({"successByCondition": rates} if len(rates) > 1 else {}),
        baselines={name: summarise(drive(name, driver, main)) for name, driver in others.items()},
        verdicts=verdicts,
        notes=notes,
        pictures=[(f"Route {trip.seed}: {trip.outcome}", route_map(trip)) for trip in worst_first[:MAX_MAPS]],
        clips=[(f"The worst route, {filmed.seed}: {filmed.outcome}", folder / "drive.mp4")],
    )


def _constant_steering_verdict(predict_batch: Predict, frames: Manifest) -> dict[str, Figures]:
    """Return an alarming verdict if the policy steers the same on all `frames`, and otherwise nothing."""
    predicted = in_batches("driving", predict_batch, map(frames.load, range(len(frames))))
    steering = [float(controls["steer"]) for _, controls in predicted]
    if len(steering) < 2 or np.ptp(steering) >= MIN_STEERING_RANGE:
        return {}
    text = (
        f"the policy is constant: it steers {np.mean(steering):.3f} on all of {len(steering)} training "
        "frames, whatever they show. Do not let it drive. Record more turns, or train for longer."
    )
    return {"steering": {"word": "constant", "text": text, "alarming": True}}


def _write_routes(path: Path, trips: dict[str, list[trials.Trip]]) -> None:
    """Write a table of how each simulated route ended, in each driving condition."""
    columns = ("seed", "success", "completion", "departures", "outcome", "weather")
    lines = [
        {name: getattr(trip, name) for name in columns} | {"condition": condition}
        for condition, driven in trips.items()
        for trip in driven
    ]
    write_table(path, pd.DataFrame(lines))
