"""A few pairs in the format of each public dataset, unpacked where the manual says."""

from pathlib import Path

import numpy as np

from vection.formats.flow import write_flow
from vection.formats.images import write_image

from tests.support import picture, uniform

SIZE = (64, 80)


def _frame(path, time, seed):
    write_image(path, picture(*SIZE, right=2 * time, seed=seed))


def _flow(path, right=2):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_flow(path, uniform(right, 0, *SIZE))


def flyingchairs(root):
    for pair in (1, 2, 3):
        for time in (1, 2):
            _frame(root / f"FlyingChairs_release/data/{pair:05}_img{time}.ppm", time, pair)
        _flow(root / f"FlyingChairs_release/data/{pair:05}_flow.flo")
    (root / "FlyingChairs_train_val.txt").write_text("1\n1\n2\n")


def flyingthings(root):
    for seed, clip in enumerate(("TRAIN/A/0000", "TEST/A/0000")):
        for time in (6, 7):
            _frame(root / f"frames_cleanpass/{clip}/left/{time:04}.png", time, 10 + seed)
            _frame(root / f"frames_finalpass/{clip}/left/{time:04}.png", time, 20 + seed)
            _flow(root / f"optical_flow/{clip}/into_future/left/OpticalFlowIntoFuture_{time:04}_L.pfm")
            _flow(root / f"optical_flow/{clip}/into_past/left/OpticalFlowIntoPast_{time:04}_L.pfm", 5 - time)


def sintel(root):
    for seed, scene in enumerate(("alley_1", "cave_2")):
        for time in (1, 2):
            _frame(root / f"training/clean/{scene}/frame_{time:04}.png", time, 30 + seed)
            _frame(root / f"training/final/{scene}/frame_{time:04}.png", time, 40 + seed)
        _flow(root / f"training/flow/{scene}/frame_0001.flo")


def kitti2015(root):
    for pair in (0, 1):
        for time in (10, 11):
            _frame(root / f"training/image_2/{pair:06}_{time}.png", time, 50 + pair)
        _flow(root / f"training/flow_occ/{pair:06}_10.png")


def hd1k(root):
    """Grey frames. The truth is sparse, and the last frame of a sequence has some too."""
    for sequence in (0, 1):
        for time in (10, 11, 12):
            name = f"{sequence:06}_{time:04}.png"
            write_image(
                root / "hd1k_input/image_2" / name, picture(*SIZE, 2 * time, 0, 60 + sequence)[..., 0]
            )
            flow = uniform(time - 8, 0, *SIZE)
            flow[:16] = np.nan
            (root / "hd1k_flow_gt/flow_occ").mkdir(parents=True, exist_ok=True)
            write_flow(root / "hd1k_flow_gt/flow_occ" / name, flow)


ALL = (flyingchairs, flyingthings, sintel, kitti2015, hd1k)


def unpack(*datasets):
    Path("data/raw").mkdir(parents=True, exist_ok=True)
    for write in datasets:
        write(Path("data/raw", write.__name__))
