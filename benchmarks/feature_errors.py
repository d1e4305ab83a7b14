"""The errors of each feature that is built on the pretrained network, on the development data.

Each function loads its data once, and returns a `Measure`, which `benchmarks.corrections` calls many times.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import skimage.data

import vection
from benchmarks import hard_cases, motion, motion_cases, real_pairs, stereo, tracking, traffic
from vection.geometry.image.warping import speed

Measure = Callable[[], dict[str, float]]
"""A function that runs a feature, and returns its errors by name. For each of them, lower is better."""
WARM_UP_PAIRS = 3
"""How many pairs of the traffic clip `motion` sees before a labelled one, since it builds on them."""


def of_confidence(data: Path) -> Measure:
    """Score the confidence as the chance of being within 1 px, by its mean squared error (Brier score)."""
    model = vection.load()
    sets = {
        "Flow pairs": list(real_pairs.with_truth(data)),
        "Stereo pairs": list(real_pairs.stereo_as_flow(data)),
    }
    for kind, how in hard_cases.SIZES.items():
        pasted = hard_cases.pasted_patches(data, *how)
        # Only the patches count. A mean over whole frames would hide them.
        sets[kind] = [x | {"flow": np.where(speed(x["flow"])[..., None], x["flow"], np.nan)} for x in pasted]

    def brier_score(pair: dict[str, np.ndarray]) -> float:
        flow, confidence = model.estimate(pair["frame1"], pair["frame2"])
        error = speed(flow - pair["flow"])
        return np.square(confidence - (error < 1))[np.isfinite(error)].mean()

    return lambda: {name: np.mean([brier_score(pair) for pair in pairs]) for name, pairs in sets.items()}


def of_stereo(data: Path) -> Measure:
    """Score the disparity and its valid mask on KITTI, on Middlebury and on pasted obstacles, in percent."""
    method = vection.load(task="stereo").estimate
    sets = {"KITTI": ("kitti2015_stereo", "`d1`"), "Middlebury": ("middlebury_2005_2006", "Over 2 px")}
    pairs = {name: list(stereo.pairs_of(data / folder)) for name, (folder, _) in sets.items()}
    obstacles = [obstacle for _, obstacle in stereo.pasted_obstacles(data)]

    def measure() -> dict[str, float]:
        errors = {}
        for name, (_, outliers) in sets.items():
            scores = stereo.disparity_scores(method, pairs[name])
            errors[f"{name}: outliers"] = scores[f"{outliers}, %"]
            errors[f"{name}: not valid"] = 100 - scores["Valid, %"]
            errors[f"{name}: outliers among the valid"] = scores[f"{outliers} of those"]
        return errors | {"Obstacles": np.mean([stereo.valid_but_wrong(method, x) for x in obstacles])}

    return measure


def of_scene_flow(data: Path) -> Measure:
    """Score the KITTI samples, and the mask of a moving box in generated rooms, in percent."""

    def measure() -> dict[str, float]:
        rooms = stereo.room_scores(stereo.ROOM_SEEDS[:8]).mean()
        return {
            "KITTI: `sf`": stereo.scene_flow_scores(data, stereo.pretrained(fast=False))["sf"],
            "Box missed": 100 - rooms["Box marked moving, %"],
            "The rest marked": rooms["The rest marked moving, %"],
        }

    return measure


def of_tracking(data: Path) -> Measure:
    """Score the tracks on BADJA's horse, and those of corners and a grid in generated clips."""
    track = vection.load().track
    cases = [(clip, np.vstack([clip.corners(), clip.grid()])) for clip in map(tracking.generate, range(8))]

    def measure() -> dict[str, float]:
        horse = tracking.on_the_horse(data, track)
        generated = tracking.compare({"vection": track}, cases).loc["vection"]
        return {
            "Joints missed": 100 - horse["Position accuracy, %"],
            "Grid off the horse": 100 - horse["Grid on the horse, %"],
            "Drift": generated["Mean drift, px"],
            "Lost": generated["Lost, %"],
            "Visibility wrong": 100 - generated["Visibility right, %"],
        }

    return measure


def of_motion(data: Path) -> Measure:
    """Score the masks of what moves, on the traffic clip and on generated ones, in percent."""
    model = vection.load()
    frames = partial(vection.frames, data / traffic.CLIP)
    clips = {frame: list(frames(max(0, frame - WARM_UP_PAIRS), frame + 2)) for frame in traffic.BOXES}
    streets = [motion.street(camera, seed) for camera, seed in product(motion.CAMERAS, range(10))]
    empty_streets = [motion.street(camera, seed, 0)[0] for camera, seed in product(motion.CAMERAS, range(10))]
    dusk = skimage.data.coffee()[100:304, 120:480] // 4 + 10
    showers = [motion_cases.in_rain(dusk, count=8, streaks=80, seed=seed) for seed in range(4)]

    def masks(clip: list[np.ndarray]) -> np.ndarray:
        return np.array([step.motion().moving for step in model.stream(clip)])

    def mismatch(*cases: tuple[list[np.ndarray], list[np.ndarray]]) -> float:
        """Return one minus the mean IoU, in percent, over the pairs of these clips that show an object."""
        pairs = (both for clip, truth in cases for both in zip(masks(clip), truth[:-1], strict=True))
        return 100 * (1 - np.mean([motion.overlap(found, true) for found, true in pairs if true.any()]))

    def measure() -> dict[str, float]:
        last = {frame: masks(clip)[-1] for frame, clip in clips.items()}
        vehicles = np.concatenate([traffic.marked_vehicles(mask, frame) for frame, mask in last.items()])
        return {
            "Vehicles missed": 100 * np.mean(~vehicles),
            "Road marked": 100
            * np.mean([traffic.marked_elsewhere(mask, frame) for frame, mask in last.items()]),
            "Discs: 1 - IoU": mismatch(*streets),
            "Van: 1 - IoU": mismatch(motion_cases.van_on_plain_ground()),
            "Filling the view: 1 - IoU": mismatch(motion_cases.filling_the_view()),
            "Rain marked": 100 * np.mean([masks(clip) for clip in showers]),
            "Empty streets marked": 100 * np.mean([masks(clip) for clip in empty_streets]),
        }

    return measure
