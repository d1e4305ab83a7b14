"""Score what an average over pixels hides: fast pans, small things, a smooth road and still ground."""

from collections.abc import Iterator, Mapping
from itertools import islice, pairwise, product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vection
from benchmarks import real_pairs, traffic
from benchmarks.suite import errors
from vection.core.tasks import Arrays, Predict
from vection.formats.images import read_image
from vection.geometry.image.warping import speed

CAR = np.s_[190:215, 745:825]
"""A small, dark car in the fifth frame of `kitti_footage`. It moves 26 px to the left."""
PATCHES = 8
"""How many patches are pasted on each frame."""
SIZES = {
    "Cars": ((26, 72), (20, 45)),
    "Small objects": ((12, 12), (4, 12)),
    "Thin objects": ((60, 5), (4, 12)),
}
"""Each kind of patch's height and width, and the least and the most that it moves, in pixels."""
ROAD = np.s_[450:530, 300:700]
"""The near road in the highway video, where a lane dash moves by 30 px or more."""
DASH = np.s_[436, 300]
"""A pixel on a lane dash in frame 10 of that video."""
DASH_FLOW = (-24, 18)
"""Its flow, (right, down) in pixels."""
GROUND_MARGIN_PX = 20
"""Ground counts as still if it is this far from every vehicle of the traffic clip, and so from its shadow."""
PAN_FRACTIONS = (0.1, 0.2, 0.3)
"""The fractions of the frame's width by which the pans move."""


def table(data: Path, methods: Mapping[str, Predict]) -> pd.DataFrame:
    """Score each flow method on all of the hard cases, and return a table with a row for each."""
    pasted = {kind: list(pasted_patches(data, *how)) for kind, how in SIZES.items()}
    car = real_pairs.pair(*sorted((data / "kitti_footage").glob("*.jpg"))[4:6])
    rows = {}
    for name, predict in methods.items():
        rows[name] = {
            f"Worst pan at {width} px, px": max(
                np.nanmean(errors(pair, predict(pair))) for pair in pans(data, width)
            )
            for width in (768, 1920)
        }
        for kind, pairs in pasted.items():
            rows[name][f"{kind} found, %"] = 100 * np.mean([found(pair, predict(pair)) for pair in pairs])
        rows[name]["Still road, %"] = still_road(data, predict)
        rows[name]["Moving ground, %"] = moving_ground(data, predict)
        rows[name]["The car, px"] = np.median(predict(car)["flow"][CAR][..., 0])
    return pd.DataFrame(rows).T


def still_road(data: Path, predict: Predict) -> float:
    """Return the percentage of the near road whose flow is wrongly under 5 px, over every tenth pair."""
    pairs = islice(pairwise(vection.frames(data / "video/solidWhiteRight.mp4")), 0, None, 10)
    return 100 * np.mean([speed(predict({"frame1": a, "frame2": b})["flow"][ROAD]) < 5 for a, b in pairs])


def moving_ground(data: Path, predict: Predict) -> float:
    """Return the percentage of the still ground in the traffic clip whose flow is wrongly over 1 px."""
    fractions = []
    for frame, (first, second) in enumerate(pairwise(vection.frames(data / traffic.CLIP))):
        if frame in traffic.BOXES:
            moves = speed(predict({"frame1": first, "frame2": second})["flow"]) > 1
            fractions.append(moves[traffic.away_from_vehicles(moves.shape, frame, GROUND_MARGIN_PX)].mean())
    return 100 * np.mean(fractions)


def pans(data: Path, width: int) -> Iterator[Arrays]:
    """Yield pairs of real frames, `width` pixels wide, that pan sideways. Truth covers what stays in view."""
    for (index, frames), fraction in product(
        enumerate(islice(real_pairs.footage(data), 0, None, 2)), PAN_FRACTIONS
    ):
        zoom = (1 + max(PAN_FRACTIONS)) * width / frames["frame1"].shape[1]
        step = round(fraction * width)
        picture = cv2.resize(frames["frame1"], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        flow = np.full((len(picture), width, 2), (-step, 0), np.float32)
        flow[:, :step] = np.nan
        pair = {"frame1": picture[:, :width], "frame2": picture[:, step:][:, :width], "flow": flow}
        if index % 2:  # Every other scene is mirrored, so that it pans the other way.
            pair = {name: values[:, ::-1] for name, values in pair.items()}
            pair["flow"] = pair["flow"] * -1
        yield pair


def pasted_patches(data: Path, size: tuple[int, int], speeds: tuple[int, int]) -> Iterator[Arrays]:
    """Yield pairs in which pieces of one real frame move over another, which stands still.

    Args:
        data: the folder of the real samples.
        size: the pieces' height and width.
        speeds: the least and the most that a piece moves, in pixels.

    Yields:
        `frame1`, `frame2`, `flow`, and `boxes`, which has each piece's top, left, height and width.
    """
    rng = np.random.default_rng(0)
    height, width = size
    frames = sorted((data / "kitti2015_stereo/training/image_2").iterdir())
    for scene, source in islice(zip(frames, reversed(frames), strict=True), 5):
        first = read_image(scene).copy()
        second = first.copy()
        pieces = read_image(source)
        flow = np.zeros((*first.shape[:2], 2), np.float32)
        boxes = []
        for column in range(PATCHES):
            angle = rng.uniform(0, 2 * np.pi)
            # The places keep the pieces apart, and inside a KITTI frame.
            top, left = rng.integers(50, 290), 50 + 148 * column
            motion = rng.uniform(*speeds) * np.array([np.cos(angle), np.sin(angle)])
            right, down = motion.round().astype(int)
            piece = pieces[rng.integers(130, 230) :, rng.integers(1100) :][:height, :width]
            first[top:, left:][:height, :width] = piece
            second[top + down :, left + right :][:height, :width] = piece
            flow[top:, left:][:height, :width] = right, down
            boxes.append((top, left, height, width))
        yield {"frame1": first, "frame2": second, "flow": flow, "boxes": np.array(boxes)}


def found(pair: Arrays, prediction: Arrays) -> list[bool]:
    """Return whether each pasted patch's median error is under 3 px."""
    error = errors(pair, prediction)
    return [np.median(error[top:, left:][:rows, :columns]) < 3 for top, left, rows, columns in pair["boxes"]]
