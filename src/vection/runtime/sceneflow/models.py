"""Stereo and scene flow from a flow model: what `vection.load(task=...)` returns."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError, warn
from vection.core.tasks import SCENEFLOW
from vection.formats.bit_depth import as_frames
from vection.formats.images import check_same_size, shrink
from vection.geometry.image.classical import dis
from vection.geometry.rig.aligning import Pair, aligned
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import lifting, points_and_motion, to_points
from vection.geometry.rig.rectifying import CalibrationFile, Rig, Rigs
from vection.runtime.model import Model
from vection.runtime.sceneflow.matches import NOISE, Matches, checked_by_looks, joined, mismatch
from vection.runtime.sceneflow.odometry import advanced
from vection.runtime.sceneflow.piecewise import explain
from vection.runtime.sceneflow.projector import has_projected_dots, without_projected_dots
from vection.runtime.sceneflow.results import Estimate, MovingScene, Prediction, Scene
from vection.runtime.sceneflow.stereo import ALIKE, Disparity, estimate_disparity

HINT_PIXELS = 2**18
"""For stereo, the network gets larger views at half of their size."""
Image = np.ndarray
Calibrated = Calibration | CalibrationFile | str | PathLike[str]


class _Matcher:
    """Its `card`, `path` and `device` are those of the network inside."""

    def __init__(self, model: Model) -> None:
        self.card, self.path, self.device = model.card, model.path, model.device
        self._model, self._rigs, self._warned = model, Rigs(), False

    def _scale(self, view: Image) -> float:
        """The share of a view's width at which the network works."""
        return min(1, self._model.working_size(*view.shape[:2])[1] / view.shape[1])

    def _rig(self, given: Calibrated, views: list[Image], raw: bool | None, baseline: float | None) -> Rig:
        file = given if isinstance(given, Calibration | CalibrationFile) else CalibrationFile(Path(given))
        return self._rigs.of(file, views, raw, baseline)

    def _pair(self, views: list[Image], rig: Rig | None) -> Pair:
        """Every left and right view passes through here, and so through the checks."""
        self._scale(views[0])  # It refuses what is too large.
        pair = aligned(rig.rectify(*views), rig.calibration.offset) if rig else aligned(Pair.whole(*views))
        if pair.corrected > 2 / self._scale(pair.left) and not self._warned:
            self._warned = True
            warn(
                f"the views' rows do not line up, by up to {pair.corrected:.1f} px, so the right view is "
                "moved to fit. A turn sideways would go unnoticed and spoil depth: calibrate the rig again."
            )
        return pair

    def _in_reach(self, disparity: np.ndarray, rig: Rig) -> np.ndarray:
        """Where the error of a match is less than the disparity, and so that of depth less than depth."""
        return disparity + rig.calibration.offset > 2 * NOISE / self._scale(disparity)


class Stereo(_Matcher):
    """Disparity and depth. Views are RGB, uint8 or uint16; and rectified, unless a calibration says how."""

    task = "stereo"

    def __call__(self, left: Image, right: Image) -> np.ndarray:
        """[height, width] float32: x in the left view less x in the right one, in pixels."""
        return self.estimate(left, right).disparity

    def estimate(self, left: Image, right: Image) -> Disparity:
        """The `disparity`, and where it is `valid`."""
        return self.match(self._pair(_checked(left=left, right=right), None))

    def reconstruct(
        self,
        left: Image,
        right: Image,
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> Scene:
        """Depth and points.

        Args:
            raw: whether the views need rectifying; by default, that is found out.
            baseline: in metres, in place of the calibration's.
        """
        views = _checked(left=left, right=right)
        return self._scene(views, self._rig(calibration, views, raw, baseline))

    def stream(
        self,
        pairs: Iterable[tuple[Image, Image]],
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> Iterator[Scene]:
        """`reconstruct` each (left, right), and add its `pose`. That comes from OpenCV's quick flow."""
        last = None
        for left, right in _copies(pairs):
            views = _checked(left=left, right=right)
            rig = self._rig(calibration, views, raw, baseline)
            scene = self._scene(views, rig)
            pose = np.eye(4) if last is None else advanced(last.pose, self._camera(last, scene, rig))
            last = replace(scene, pose=pose)
            yield replace(last, image=scene.image.copy(), valid=scene.valid.copy())  # The caller may draw.

    def match(self, pair: Pair) -> Disparity:
        left, right = pair.left, pair.right
        if self._model.task == "sceneflow":
            learned = self._model(left, right, left, right).disparity1
            confidence = np.ones_like(learned)
        else:
            learned, confidence = self._hint(left, right)
        return estimate_disparity(pair, learned, confidence, self._scale(left))

    def _hint(self, left: Image, right: Image) -> tuple[np.ndarray, np.ndarray]:
        """The network's disparity and confidence. Matching restores the detail of views that are halved."""
        size = height, width = left.shape[:2]
        working, halved = (
            math.prod(self._model.working_size(height // n or 1, width // n or 1)) for n in (1, 2)
        )
        if working > max(HINT_PIXELS, halved):  # Halving saves nothing if the network has one size.
            left, right = (shrink(view, max(size) // 2) for view in (left, right))
        flow, confidence = self._model.estimate(left, right)
        confidence = confidence * (np.abs(flow[..., 1]) < 1)  # A match that leaves its row is wrong.
        gain = -width / left.shape[1]
        return cv2.resize(gain * flow[..., 0], size[::-1]), cv2.resize(confidence, size[::-1])

    def _scene(self, views: list[Image], rig: Rig) -> Scene:
        pair = self._pair(views, rig)
        disparity, valid = self.match(pair)
        valid &= self._in_reach(disparity, rig)
        return Scene(pair.left, to_points(disparity, rig.calibration), valid, disparity)

    def _camera(self, before: Scene, after: Scene, rig: Rig) -> np.ndarray | None:
        check_same_size({"a pair": after.image, "the one before": before.image})
        frame1, frame2, textured = without_projected_dots(before.image, after.image)
        flow = dis({"frame1": frame1, "frame2": frame2})["flow"]
        first, second = (Disparity(scene.disparity, scene.valid) for scene in (before, after))
        tracked = textured & (mismatch(frame1, frame2, flow) < ALIKE)
        return _camera(joined(first, second, flow, tracked, NOISE / self._scale(flow)), tracked, rig)


class SceneFlow(_Matcher):
    """Scene flow, the camera's own motion and what moves by itself. Views are as for `Stereo`."""

    task = "sceneflow"

    def __call__(self, left1: Image, right1: Image, left2: Image, right2: Image) -> Prediction:
        return Prediction(*self.estimate(left1, right1, left2, right2)[:3])

    def estimate(self, left1: Image, right1: Image, left2: Image, right2: Image) -> Estimate:
        """The prediction, with the masks `valid` and `moving`."""
        return self._estimate(_checked(left1=left1, right1=right1, left2=left2, right2=right2), None)[1]

    def reconstruct(
        self,
        left1: Image,
        right1: Image,
        left2: Image,
        right2: Image,
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> MovingScene:
        """Depth, points, their motion, and the camera's. The options are as for `Stereo`."""
        views = _checked(left1=left1, right1=right1, left2=left2, right2=right2)
        rig = self._rig(calibration, views, raw, baseline)
        image, found, matches = self._estimate(views, rig)
        points, motion = points_and_motion(found._asdict(), rig.calibration)
        valid = found.valid & self._in_reach(np.minimum(found.disparity1, found.disparity2), rig)
        fields, camera = found._replace(valid=valid)._asdict(), _camera(matches, ~found.moving, rig)
        return MovingScene(image.copy(), points, motion=motion, camera=camera, **fields)

    def stream(
        self,
        pairs: Iterable[tuple[Image, Image]],
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> Iterator[MovingScene]:
        """`reconstruct` each (left, right) with the next, and add the `pose` of that next one."""
        pose = None
        for (left1, right1), (left2, right2) in pairwise(_copies(pairs)):
            scene = self.reconstruct(left1, right1, left2, right2, calibration, raw, baseline)
            pose = advanced(pose, scene.camera)
            yield replace(scene, pose=pose)

    def _estimate(self, views: list[Image], rig: Rig | None) -> tuple[Image, Estimate, Matches]:
        """After the first left view, rectified."""
        raise NotImplementedError


class FromFlow(SceneFlow):
    """Two stereo matches, joined by flow and corrected by rigid motions."""

    def __init__(self, flow: Model, stereo: Stereo) -> None:
        super().__init__(flow)
        self._stereo = stereo
        self._last: tuple[np.ndarray, Rig | None, Image, Disparity] | None = None

    def _estimate(self, views: list[Image], rig: Rig | None) -> tuple[Image, Estimate, Matches]:
        (left1, first), (left2, second) = self._match(views[:2], rig), self._match(views[2:], rig)
        frame1, frame2, textured = without_projected_dots(left1, left2)
        flow, confidence = self._model.estimate(frame1, frame2)
        matches = joined(first, second, flow, textured & (confidence > 0.5), NOISE / self._scale(left1))
        end, still, moving = explain(matches, frame1, frame2)
        least = min(0, first.disparity.min(), second.disparity.min())
        valid, flow = matches.valid | still & first.valid, end[..., :2] - matches.start[..., :2]
        return (
            left1,
            Estimate(first.disparity.copy(), np.maximum(end[..., 2], least), flow, valid, moving),
            matches,
        )

    def _match(self, views: list[Image], rig: Rig | None) -> tuple[Image, Disparity]:
        """In a clip, one call's second pair is the next one's first."""
        both, last = np.stack(views), self._last
        if last is None or last[1] is not rig or not np.array_equal(last[0], both):
            pair = self._pair(list(both), rig)
            self._last = last = both, rig, pair.left, self._stereo.match(pair)
        return last[2:]


class FromExport(SceneFlow):
    """A scene-flow export's own prediction, with masks and the camera's motion beside it."""

    def _estimate(self, views: list[Image], rig: Rig | None) -> tuple[Image, Estimate, Matches]:
        first, second = self._pair(views[:2], rig), self._pair(views[2:], rig)
        views = [first.left, first.right, second.left, second.right]
        field = self._model(**dict(zip(SCENEFLOW.inputs, views, strict=True)))._asdict()
        seen, noise = first.sees(field["disparity1"]), NOISE / self._scale(first.left)
        if has_projected_dots(first.left, second.left):
            seen[:] = False  # The export's flow follows the dots, and so measures no surface's motion.
        matches = checked_by_looks(field, views, seen, noise)
        for name, places, pair in (("disparity1", matches.start, first), ("disparity2", matches.end, second)):
            field[name] = field[name] - pair.shift
            places[..., 2] = field[name]
        moving = explain(matches, first.left, second.left).moving
        return first.left, Estimate(**field, valid=matches.valid, moving=moving), matches


def _camera(matches: Matches, still: np.ndarray, rig: Rig) -> np.ndarray | None:
    """The second pose in the frame of the first."""
    world = matches.fit(still, lifting(rig.calibration, *still.shape))
    return None if world is None else np.linalg.inv(world)


def _checked(**views: Image) -> list[Image]:
    """As RGB uint8, of one size."""
    frames = [np.ascontiguousarray(frame) for frame in as_frames(list(views.values()))]
    check_same_size(dict(zip(views, frames, strict=True)))
    return frames


def _copies(pairs: Iterable[tuple[Image, Image]]) -> Iterator[tuple[Image, Image]]:
    """A camera's driver may fill the same buffers again."""
    for pair in pairs:
        if len(pair) != 2:
            raise VectionError("stream takes pairs of views, such as zip(lefts, rights)")
        yield np.array(pair[0]), np.array(pair[1])
