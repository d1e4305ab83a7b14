"""A stand-in for the pretrained network, and a room seen through real lenses."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import yaml

from benchmarks.boxes import Room
from vection.geometry.image.classical import dis
from vection.geometry.image.warping import round_trip
from vection.runtime.sceneflow.models import FromFlow, Stereo

from tests.support import picture, uniform

SIZE = (120, 160)


class Dis:
    """OpenCV's flow in place of a network, so that no test hangs on the pretrained weights."""

    task, card, path, device = "flow", {}, Path("dis"), "cpu"

    def __init__(self, scale=1):
        self.scale, self.calls = scale, 0

    def __call__(self, frame1, frame2):
        self.calls += 1
        return dis({"frame1": frame1, "frame2": frame2})["flow"]

    def estimate(self, frame1, frame2):
        flow = self(frame1, frame2)
        return flow, round_trip(flow, dis({"frame1": frame2, "frame2": frame1})["flow"])[1]

    def working_size(self, height, width):
        return round(height * self.scale), round(width * self.scale)


class Blind(Dis):
    """A network that is sure of one disparity, whatever it is shown."""

    def estimate(self, frame1, frame2):
        return uniform(-4.25, 0, *frame1.shape[:2]), np.ones(frame1.shape[:2], np.float32)


def wall(disparity=8, size=SIZE, **look):
    """The left and the right view of a wall."""
    wide = picture(size[0], size[1] + disparity, **look)
    return wide[:, : size[1]].copy(), wide[:, disparity:].copy()


def load(task, network=None):
    stereo = Stereo(network or Dis())
    return stereo if task == "stereo" else FromFlow(network or Dis(), stereo)


def blotches(rng, side):
    return cv2.resize(picture(side // 3, side // 3, seed=rng.integers(1000)), (side, side))


@cache
def room(seed=3, size=SIZE):
    """A room, and its four views."""
    drawn = Room.drawn(seed, size, blotches)
    return drawn, drawn.views()


@cache
def raw_rig():
    """The room's first pair through two turned and distorting cameras; and their matrices, by name."""
    drawn, views = room()
    (x, y), focal, baseline = drawn.rig.centre, drawn.rig.focal, drawn.rig.baseline
    ideal = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
    grid = np.dstack(np.indices(SIZE)[::-1]).reshape(-1, 1, 2).astype(float)
    raw, found = [], {}
    for side, turn in ((1, (0.02, 0.01, 0.01)), (2, (-0.02, -0.01, -0.015))):
        matrix = ideal * [[1.1 + side / 50, 1, 1], [1, 1.1 + side / 50, 1], [1, 1, 1]]
        distortion, rotation = np.array([[-0.1, 0.02, 0, 0, 0]]), cv2.Rodrigues(np.array(turn))[0]
        projection = np.column_stack([ideal, [-focal * baseline * (side - 1), 0, 0]])
        source = cv2.undistortPoints(grid, matrix, distortion, R=rotation, P=ideal).reshape(*SIZE, 2)
        raw.append(cv2.remap(views[side - 1], source.astype("f4"), None, cv2.INTER_LINEAR))
        found |= {f"M{side}": matrix, f"D{side}": distortion, f"R{side}": rotation, f"P{side}": projection}
    return raw, found | {"R": found["R2"].T @ found["R1"], "T": found["R2"].T @ [[-baseline], [0], [0]]}


def write_opencv(path, names):
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_WRITE)
    for name in names.split():
        storage.write(name, raw_rig()[1][name])
    storage.release()
    return Path(path)


def write_ros():
    """As ROS's camera_calibration saves a stereo rig."""
    names = {"M": "camera_matrix", "D": "distortion_coefficients"}
    names |= {"R": "rectification_matrix", "P": "projection_matrix"}
    Path("ros").mkdir()
    for number, side in enumerate(("left", "right"), 1):
        info = {"image_width": SIZE[1], "image_height": SIZE[0], "distortion_model": "plumb_bob"}
        for letter, name in names.items():
            values = raw_rig()[1][f"{letter}{number}"]
            info[name] = {"rows": len(values), "cols": values.shape[1], "data": values.ravel().tolist()}
        Path(f"ros/{side}.yaml").write_text(yaml.safe_dump(info, default_flow_style=None))
    return Path("ros")
