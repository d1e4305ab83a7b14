"""Flow through a clip. Each frame belongs to two pairs, and is made ready for the network once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays, one_at_a_time
from vection.data.flow.cuts import Cuts, goes_blank, similarity
from vection.data.flow.datasets.clips import warn_of_gaps
from vection.geometry.image.warping import round_trip
from vection.runtime.flow.frames import Frames, on_one_scale, paired
from vection.runtime.flow.motion import History, Motion, find_motion, no_motion
from vection.runtime.flow.photometry import colour_agreement, measurable
from vection.runtime.onnx_runtime import Session
from vection.runtime.rescaling import enlarge, in_pixels_of

_THUMBNAIL = 2**17  # Values.
WorkingSize = Callable[[int, int], tuple[int, int]]
"""From a frame's height and width to those at which the network runs."""


@dataclass
class _Handover:
    """Where a step leaves its history for the next. It spares steps from keeping each other alive."""

    history: History = field(default_factory=History)


class Step:
    """The motion from one frame of a clip to the next.

    Attributes:
        frame, next_frame: [height, width, 3] RGB uint8.
        shrunk: both frames, as the network saw them.
        index: of `frame`, in its clip.
    """

    def __init__(
        self,
        session: Session,
        frames: Sequence[np.ndarray],
        shrunk: Sequence[np.ndarray],
        index: int = 0,
        both_ways: bool = False,
    ) -> None:
        self.frame, self.next_frame = frames
        self.index = index
        self._session, self.shrunk, self._size = session, shrunk, self.frame.shape[:2]
        self._outputs = self._run(*shrunk)
        self._backward = self._run(*shrunk[::-1]) if both_ways else None
        self._received = _Handover()
        self._handed_on = _Handover()
        self._spans_cut = False

    def follow(self, previous: "Step | None", cuts: Cuts) -> None:
        """Place this step in its clip, so that `motion` can use the history and knows of cuts.

        Args:
            previous: the step that ended with this one's first frame, if there is one.
            cuts: has been given every pair so far, including this one.
        """
        if previous is not None:
            self._received = previous._handed_on
        self._spans_cut = cuts.breaks_at_latest(self.shrunk, self._outputs["flow"])

    @cached_property
    def flow(self) -> np.ndarray:
        """[height, width, 2], (right, down) in pixels, at `frame`'s pixels."""
        return self._enlarged("flow", self._outputs)

    def coarse_flow(self) -> np.ndarray:
        """`flow`, in the same units, but with only as many vectors as the network gave."""
        return in_pixels_of(self._outputs["flow"], self._session.outputs["flow"], self._size)

    @cached_property
    def confidence(self) -> np.ndarray:
        """[height, width], 0 to 1. A network that gives none is run backwards too, once this is asked for."""
        if "confidence" not in self._outputs:
            return round_trip(self.flow, self.backward())[1]
        own = self._outputs["confidence"]
        if "formatVersion" in self._session.card:  # Another's network may not mean a probability by it.
            for bound in (measurable, colour_agreement):
                own = np.minimum(own, bound(self.shrunk, self._outputs["flow"]))
        return self._enlarged("confidence", {"confidence": own})

    def motion(self) -> Motion:
        """Return how the camera moved, and what moved by itself.

        It builds on the previous step's result, if `motion` has been called there.
        """
        if self._spans_cut or goes_blank(*self.shrunk):
            return no_motion(self._size)
        # Before the frames bound it: a blank wall that the network takes for still is still the background.
        own = self._outputs.get("confidence")
        confidence = self.confidence if own is None else own
        motion, self._handed_on.history = find_motion(
            self.shrunk, self._outputs["flow"], confidence, self._size, self._received.history
        )
        return motion

    def similarity(self) -> float:
        """Of the two frames, by which cuts are found. It is quicker on what is small already."""
        return similarity(
            *(self.shrunk if self.shrunk[0].size > _THUMBNAIL else (self.frame, self.next_frame))
        )

    def backward(self) -> np.ndarray:
        """The flow from `next_frame` to `frame`. Without `both_ways`, this runs the network again."""
        return self._enlarged("flow", self._backward or self._run(*self.shrunk[::-1]))

    def _run(self, first: np.ndarray, second: np.ndarray) -> Arrays:
        return one_at_a_time("flow", self._session.predict)({"frame1": first, "frame2": second})

    def _enlarged(self, name: str, outputs: Arrays) -> np.ndarray:
        return enlarge(outputs[name], self._session.outputs[name], self._size)


class Shrinker:
    """Copies a pair's frames at the working size, unless the pair before had the very same array."""

    def __init__(self, working_size: WorkingSize) -> None:
        self._working_size = working_size
        self._last = self._shrunk = np.empty(0)

    def __call__(self, frames: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self._shrink(frame) for frame in frames]

    def _shrink(self, frame: np.ndarray) -> np.ndarray:
        if frame is not self._last:
            size = self._working_size(*frame.shape[:2])
            self._last, self._shrunk = frame, cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA)
        return self._shrunk


class StepSequence:
    """Joins the steps of one clip as they come, so that each knows of the one before it and of cuts.

    Attributes:
        cuts: has been given every step.
        latest: the step that was added last.
    """

    def __init__(self) -> None:
        self.cuts = Cuts()
        self.latest: Step | None = None
        self._next_index: int | None = None

    def add(self, step: Step, name: str, next_index: int) -> None:
        """Add the next step, given its first frame's name for messages and its second frame's index."""
        self.cuts.add(None, name, step.similarity())
        step.follow(self.latest if step.index == self._next_index else None, self.cuts)
        self.latest = step
        self._next_index = next_index


def steps(session: Session, working_size: WorkingSize, frames: Frames, keep_gaps: bool) -> Iterator[Step]:
    """The pairs that `predict` takes. It never reads ahead, so a live camera's step comes at once."""
    if frames.clip and not keep_gaps:
        warn_of_gaps([frames.clip], "keep_gaps=True")
    shrink = Shrinker(working_size)
    sequence = StepSequence()
    for first, second in paired(shot._replace(follows=shot.follows or keep_gaps) for shot in frames.shots()):
        pair = on_one_scale((first, second))
        step = Step(session, pair, shrink(pair), first.place)
        sequence.add(step, first.name, second.place)
        yield step
    if sequence.latest is None:
        raise VectionError("there is no pair of frames: flow needs at least two images")
    sequence.cuts.warn()
