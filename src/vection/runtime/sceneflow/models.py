"""The stereo and scene-flow models that `vection.load(task=...)` returns."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vection.core.console import VectionError, warn
from vection.core.tasks import SCENEFLOW
from vection.formats.bit_depth import as_frames
from vection.formats.images import check_same_size
from vection.geometry.image.classical import dis
from vection.geometry.rig.aligning import Pair, aligned
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import lifting, points_and_motion, to_points
from vection.geometry.rig.rectifying import CalibrationFile, Rig, Rigs
from vection.runtime.model import Model
from vection.runtime.sceneflow.comparing import MAX_CENSUS_BITS, census_distance_along
from vection.runtime.sceneflow.matches import MATCH_NOISE_PX, Matches, matches_from_field, matches_from_flow
from vection.runtime.sceneflow.odometry import next_pose
from vection.runtime.sceneflow.piecewise import explain
from vection.runtime.sceneflow.planes import scaled_size, shrunk
from vection.runtime.sceneflow.projector import has_projected_dots, without_projected_dots
from vection.runtime.sceneflow.results import Estimate, MovingScene, Prediction, Scene
from vection.runtime.sceneflow.stereo import MIN_CONFIDENCE, Disparity, estimate_disparity

HINT_PIXELS = 2**18
"""For stereo, views with more pixels are halved for the network. Matching restores their detail."""
MAX_SILENT_CORRECTION_PX = 2
"""Rows that are out of line by more than this, at the network's size, suggest that the rig has shifted."""
MIN_DISPARITY_SIGMAS = 2
"""Depth is valid only if the disparity is this many times the error of a match. Less is mostly noise."""

Image = np.ndarray
Calibrated = Calibration | CalibrationFile | str | PathLike[str]


class _Matcher:
    """What stereo and scene flow share: a network, and the checks and rectification of each pair.

    Attributes:
        card, path, device: those of the network.
    """

    def __init__(self, model: Model) -> None:
        """Wrap a flow or scene-flow network."""
        self.card = model.card
        self.path = model.path
        self.device = model.device
        self._model = model
        self._rigs = Rigs()
        self._has_warned = False

    def _scale(self, view: Image) -> float:
        """Return the fraction of a view's width at which the network works."""
        _, working_width = self._model.working_size(*view.shape[:2])
        return min(1, working_width / view.shape[1])

    def _noise(self, view: Image) -> float:
        """Return the error of a good match, in the pixels of a view of this size."""
        return MATCH_NOISE_PX / self._scale(view)

    def _rig(self, given: Calibrated, views: list[Image], raw: bool | None, baseline: float | None) -> Rig:
        """Look up or build the stereo rig's geometry for a user's calibration and these views."""
        if not isinstance(given, Calibration | CalibrationFile):
            given = CalibrationFile(Path(given))
        return self._rigs.of(given, views, raw, baseline)

    def _pair(self, views: list[Image], rig: Rig | None) -> Pair:
        """Rectify a left and a right view if need be, and check and correct how their rows line up."""
        self._model.working_size(*views[0].shape[:2])  # This refuses views that are too large.
        pair = aligned(rig.rectify(*views), rig.calibration.offset) if rig else aligned(Pair.whole(*views))
        if pair.corrected > MAX_SILENT_CORRECTION_PX / self._scale(pair.left) and not self._has_warned:
            self._has_warned = True
            warn(
                f"the views' rows do not line up, by up to {pair.corrected:.1f} px, so the right view is "
                "moved to fit. A turn sideways would go unnoticed and spoil depth: calibrate the rig again."
            )
        return pair

    def _in_reach(self, disparity: np.ndarray, rig: Rig) -> np.ndarray:
        """Find the pixels that are near enough for their depth to be larger than its error."""
        return disparity + rig.calibration.offset > MIN_DISPARITY_SIGMAS * self._noise(disparity)


class Stereo(_Matcher):
    """Estimates disparity and depth from a stereo pair.

    Views are [height, width, 3] RGB, uint8 or uint16. They must be rectified, unless a calibration says how.
    """

    task = "stereo"

    def __call__(self, left: Image, right: Image) -> np.ndarray:
        """Estimate disparity: x in the left view minus x in the right one, as [height, width] float32."""
        return self.estimate(left, right).disparity

    def estimate(self, left: Image, right: Image) -> Disparity:
        """Estimate the `disparity` in pixels, and a mask of where it is `valid`."""
        return self.match(self._pair(_checked(left=left, right=right), None))

    def reconstruct(
        self,
        left: Image,
        right: Image,
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> Scene:
        """Estimate each pixel's depth and 3D point, in metres.

        Args:
            left: the left view.
            right: the right view.
            calibration: a `vection.Calibration`, or the path of a calibration's file or folder.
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
        """Reconstruct each (left, right) pair in turn, and add the camera's `pose` so far.

        The pose comes from OpenCV's DIS flow, which is quicker than the network. The options are as for
        `reconstruct`.
        """
        last = None
        for left, right in _copies(pairs):
            views = _checked(left=left, right=right)
            rig = self._rig(calibration, views, raw, baseline)
            scene = self._scene(views, rig)
            pose = np.eye(4) if last is None else next_pose(last.pose, self._step(last, scene, rig))
            last = replace(scene, pose=pose)
            # The caller gets copies of what the next step needs, and so may draw on them.
            yield replace(last, image=scene.image.copy(), valid=scene.valid.copy())

    def match(self, pair: Pair) -> Disparity:
        """Estimate the disparity of a pair that has already been rectified and checked."""
        return estimate_disparity(pair, lambda: self._hint(pair.left, pair.right), self._scale(pair.left))

    def _hint(self, left: Image, right: Image) -> tuple[np.ndarray, np.ndarray]:
        """Run the network on a pair, and return its disparity and confidence at the views' size."""
        if self._model.task == "sceneflow":
            learned = self._model(left, right, left, right).disparity1
            return learned, np.ones_like(learned)
        height, width = left.shape[:2]
        working_pixels = math.prod(self._model.working_size(height, width))
        halved_pixels = math.prod(self._model.working_size(max(1, height // 2), max(1, width // 2)))
        # Halving saves nothing if the network has a fixed size.
        if working_pixels > max(HINT_PIXELS, halved_pixels):
            left, right = (shrunk(view, scaled_size(view.shape, 1 / 2)) for view in (left, right))
        flow, confidence = self._model.estimate(left, right)
        disparity = -width / left.shape[1] * flow[..., 0]
        return cv2.resize(disparity, (width, height)), cv2.resize(confidence, (width, height))

    def _scene(self, views: list[Image], rig: Rig) -> Scene:
        """Match a left and a right view, and convert the disparity to points."""
        pair = self._pair(views, rig)
        disparity, valid = self.match(pair)
        valid &= self._in_reach(disparity, rig)
        return Scene(pair.left, to_points(disparity, rig.calibration), valid, disparity)

    def _step(self, before: Scene, after: Scene, rig: Rig) -> np.ndarray | None:
        """Estimate the camera's 4×4 motion between two stereo reconstructions, or None if none fits."""
        check_same_size({"a pair": after.image, "the one before": before.image})
        frame1, frame2, textured = without_projected_dots(before.image, after.image)
        flow = dis({"frame1": frame1, "frame2": frame2})["flow"]
        tracked = textured & (census_distance_along(frame1, frame2, flow) < MAX_CENSUS_BITS)
        first = Disparity(before.disparity, before.valid)
        second = Disparity(after.disparity, after.valid)
        return _camera_motion(
            matches_from_flow(first, second, flow, tracked, self._noise(flow)), tracked, rig
        )


class _Analysis(NamedTuple):
    """Everything that is found from two stereo pairs before a calibration gives it a scale.

    Attributes:
        image: the first left view, rectified.
        estimate: the scene flow and its masks.
        matches: the measurements before any correction, from which the camera's motion is fitted.
    """

    image: Image
    estimate: Estimate
    matches: Matches


class SceneFlow(_Matcher):
    """Estimates scene flow, the camera's own motion and what moves by itself. Views are as for `Stereo`."""

    task = "sceneflow"

    def __call__(self, left1: Image, right1: Image, left2: Image, right2: Image) -> Prediction:
        """Estimate both disparities and the flow, in pixels, at the first left view's pixels."""
        found = self.estimate(left1, right1, left2, right2)
        return Prediction(found.disparity1, found.disparity2, found.flow)

    def estimate(self, left1: Image, right1: Image, left2: Image, right2: Image) -> Estimate:
        """Estimate both disparities and the flow, with masks of what is `valid` and what is `moving`."""
        return self._analyse(_checked(left1=left1, right1=right1, left2=left2, right2=right2), None).estimate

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
        """Estimate each pixel's 3D point and its motion, and the camera's motion, in metres.

        The options are as for `Stereo.reconstruct`.
        """
        views = _checked(left1=left1, right1=right1, left2=left2, right2=right2)
        rig = self._rig(calibration, views, raw, baseline)
        image, found, matches = self._analyse(views, rig)
        points, motion = points_and_motion(found._asdict(), rig.calibration)
        valid = found.valid & self._in_reach(np.minimum(found.disparity1, found.disparity2), rig)
        camera = _camera_motion(matches, ~found.moving, rig)
        fields = found._replace(valid=valid)._asdict()
        return MovingScene(image.copy(), points, motion=motion, camera=camera, **fields)

    def stream(
        self,
        pairs: Iterable[tuple[Image, Image]],
        calibration: Calibrated,
        raw: bool | None = None,
        baseline: float | None = None,
    ) -> Iterator[MovingScene]:
        """Reconstruct each (left, right) pair with the next one, and add the `pose` of that next one."""
        pose = None
        for (left1, right1), (left2, right2) in pairwise(_copies(pairs)):
            scene = self.reconstruct(left1, right1, left2, right2, calibration, raw, baseline)
            pose = next_pose(pose, scene.camera)
            yield replace(scene, pose=pose)

    def _analyse(self, views: list[Image], rig: Rig | None) -> _Analysis:
        """Find the scene flow in left1, right1, left2 and right2, which `rig` rectifies if there is one."""
        raise NotImplementedError


class _MatchedPair(NamedTuple):
    """A stereo pair's result, kept with the inputs that it came from."""

    views: np.ndarray
    rig: Rig | None
    left: Image
    disparity: Disparity


class FromFlow(SceneFlow):
    """Scene flow from a flow network: two stereo matches, joined by flow and corrected by rigid motions."""

    def __init__(self, flow: Model, stereo: Stereo) -> None:
        """Combine a flow network, for the left views, with a stereo model for each pair."""
        super().__init__(flow)
        self._stereo = stereo
        self._last: _MatchedPair | None = None

    def _analyse(self, views: list[Image], rig: Rig | None) -> _Analysis:
        """Match each pair, follow the flow between their left views, and correct that by rigid motions."""
        left1, first = self._match(views[:2], rig)
        left2, second = self._match(views[2:], rig)
        frame1, frame2, textured = without_projected_dots(left1, left2)
        flow, confidence = self._model.estimate(frame1, frame2)
        tracked = textured & (confidence > MIN_CONFIDENCE)
        matches = matches_from_flow(first, second, flow, tracked, self._noise(left1))
        end, still, moving = explain(matches, frame1, frame2)

        # A rigid motion must not push a point further beyond infinity than any that was measured.
        least_disparity = min(0, first.disparity.min(), second.disparity.min())
        estimate = Estimate(
            disparity1=first.disparity.copy(),
            disparity2=np.maximum(end[..., 2], least_disparity),
            flow=end[..., :2] - matches.start[..., :2],
            # A still pixel needs only its first disparity, since the world's motion gives the rest.
            valid=matches.valid | (still & first.valid),
            moving=moving,
        )
        return _Analysis(left1, estimate, matches)

    def _match(self, views: list[Image], rig: Rig | None) -> tuple[Image, Disparity]:
        """Return a pair's rectified left view and its disparity.

        The last pair's are kept, because in a clip one call's second pair is the next call's first.
        """
        both = np.stack(views)
        last = self._last
        if last is None or last.rig is not rig or not np.array_equal(last.views, both):
            pair = self._pair(list(both), rig)
            last = _MatchedPair(both, rig, pair.left, self._stereo.match(pair))
            self._last = last
        return last.left, last.disparity


class FromExport(SceneFlow):
    """Scene flow as a scene-flow export predicts it, with masks and the camera's motion added."""

    def _analyse(self, views: list[Image], rig: Rig | None) -> _Analysis:
        """Run an exported scene-flow network on two stereo pairs, and check its prediction against them."""
        first = self._pair(views[:2], rig)
        second = self._pair(views[2:], rig)
        views = [first.left, first.right, second.left, second.right]
        field = self._model(**dict(zip(SCENEFLOW.inputs, views, strict=True)))._asdict()
        seen = first.sees(field["disparity1"])
        if has_projected_dots(first.left, second.left):
            seen[:] = False  # The export's flow follows the dots, and so measures no surface's motion.
        matches = matches_from_field(field, views, seen, self._noise(first.left))

        # Undo the shift that kept the disparities positive for the network.
        for name, places, pair in (("disparity1", matches.start, first), ("disparity2", matches.end, second)):
            field[name] = field[name] - pair.shift
            places[..., 2] = field[name]
        moving = explain(matches, first.left, second.left).moving
        return _Analysis(first.left, Estimate(**field, valid=matches.valid, moving=moving), matches)


def _camera_motion(matches: Matches, still: np.ndarray, rig: Rig) -> np.ndarray | None:
    """Estimate the camera's motion from the scene flow of the pixels that belong to the static world.

    The result is its second pose in the frame of its first, 4×4; or None if too few pixels agree.
    """
    world = matches.fit(still, lifting(rig.calibration, *still.shape))
    return None if world is None else np.linalg.inv(world)


def _checked(**views: Image) -> list[Image]:
    """Convert views to contiguous RGB uint8, and refuse them if their sizes differ."""
    frames = [np.ascontiguousarray(frame) for frame in as_frames(list(views.values()))]
    check_same_size(dict(zip(views, frames, strict=True)))
    return frames


def _copies(pairs: Iterable[tuple[Image, Image]]) -> Iterator[tuple[Image, Image]]:
    """Copy each pair of views, since a camera's driver may fill the same buffers again."""
    for pair in pairs:
        if len(pair) != 2:
            raise VectionError("stream takes pairs of views, such as zip(lefts, rights)")
        yield np.array(pair[0]), np.array(pair[1])
