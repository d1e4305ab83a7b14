"""Running a flow network through a clip, one pair of frames at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays, one_at_a_time
from vection.data.flow.cuts import Cuts, goes_blank, similarity
from vection.data.flow.datasets.clips import warn_of_gaps
from vection.geometry.image.warping import round_trip
from vection.runtime.flow.frames import Frames, on_one_scale, paired
from vection.runtime.flow.motion import History, Motion, find_motion, no_motion
from vection.runtime.flow.photometry import colour_agreement, texture_bound
from vection.runtime.onnx_runtime import Session
from vection.runtime.rescaling import enlarge, in_pixels_of, resize_for_flow

_MIN_VALUES_FOR_SIMILARITY = 2**17
"""A shrunk frame with fewer values has lost too much detail for finding cuts, so the original is used."""
WorkingSize = Callable[[int, int], tuple[int, int]]
"""A function from a frame's height and width to the height and width at which the network runs."""


@dataclass
class _Handover:
    """A holder through which one pair of frames passes its motion history to the next pair.

    Neither pair then refers to the other, so an old pair's memory can be freed.
    """

    history: History = field(default_factory=History)


class Step:
    """One pair of consecutive frames, with the flow between them and what can be derived from it.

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
        """Run the network on the `shrunk` frames; with `both_ways`, run it backwards as well."""
        self.frame, self.next_frame = frames
        self.index = index
        self.shrunk = shrunk
        self._session = session
        self._size = self.frame.shape[:2]
        self._outputs = self._run(*shrunk)
        self._backward = self._run(*shrunk[::-1]) if both_ways else None
        self._received = _Handover()
        self._handed_on = _Handover()
        self._spans_cut = False

    def follow(self, previous: "Step | None", cuts: Cuts) -> None:
        """Link this pair of frames to the previous pair's motion history, and note whether it spans a cut.

        Args:
            previous: the step that ended with this one's first frame, if there is one.
            cuts: has been given every pair so far, including this one.
        """
        if previous is not None:
            self._received = previous._handed_on
        self._spans_cut = cuts.breaks_at_latest(self.shrunk, self._outputs["flow"])

    @cached_property
    def flow(self) -> np.ndarray:
        """The flow from `frame` to `next_frame`: [height, width, 2], (right, down) in pixels."""
        return self._enlarged("flow", self._outputs)

    def coarse_flow(self) -> np.ndarray:
        """Return the flow at the working size, but measured in the pixels of the full-size frame."""
        return in_pixels_of(self._outputs["flow"], self._session.outputs["flow"], self._size)

    @cached_property
    def confidence(self) -> np.ndarray:
        """The estimated chance that each flow vector is right: [height, width], from 0 to 1.

        A network that has no such output is run backwards, and the two flows are compared.
        """
        if "confidence" not in self._outputs:
            return round_trip(self.flow, self.backward())[1]
        own = self._outputs["confidence"]
        # Only vection's own exports have a format version. Another network's output may be no probability.
        if "formatVersion" in self._session.card:
            for bound in (texture_bound, colour_agreement):
                own = np.minimum(own, bound(self.shrunk, self._outputs["flow"]))
        return self._enlarged("confidence", {"confidence": own})

    def motion(self) -> Motion:
        """Return how the camera moved, and what moved by itself.

        It builds on the previous step's result, if `motion` has been called there.
        """
        if self._spans_cut or goes_blank(*self.shrunk):
            return no_motion(self._size)
        # The network's own confidence is used, since the bounded one is low on all blank surfaces.
        own = self._outputs.get("confidence")
        confidence = self.confidence if own is None else own
        motion, self._handed_on.history = find_motion(
            self.shrunk, self._outputs["flow"], confidence, self._size, self._received.history
        )
        return motion

    def similarity(self) -> float:
        """Return how alike the two frames are, as `cuts.similarity` measures it to find cuts."""
        if self.shrunk[0].size > _MIN_VALUES_FOR_SIMILARITY:
            return similarity(*self.shrunk)
        return similarity(self.frame, self.next_frame)

    def backward(self) -> np.ndarray:
        """Return the flow from `next_frame` to `frame`. Without `both_ways`, this runs the network again."""
        return self._enlarged("flow", self._backward or self._run(*self.shrunk[::-1]))

    def _run(self, first: np.ndarray, second: np.ndarray) -> Arrays:
        """Run the network on two frames of the working size."""
        return one_at_a_time("flow", self._session.predict)({"frame1": first, "frame2": second})

    def _enlarged(self, name: str, outputs: Arrays) -> np.ndarray:
        """Return one of the network's outputs at the size of the original frames."""
        return enlarge(outputs[name], self._session.outputs[name], self._size)


class Shrinker:
    """Resizes frames to the working size, only once for a frame that ends one pair and starts the next."""

    def __init__(self, working_size: WorkingSize) -> None:
        """Set up a resizer of frames to the network's working size, with an empty cache."""
        self._working_size = working_size
        self._last = np.empty(0)
        self._shrunk = np.empty(0)

    def __call__(self, frames: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return a copy of each frame at the working size."""
        return [self._shrink(frame) for frame in frames]

    def _shrink(self, frame: np.ndarray) -> np.ndarray:
        """Resize a frame, unless it is the very array that was resized last."""
        if frame is not self._last:
            size = self._working_size(*frame.shape[:2])
            self._last = frame
            self._shrunk = resize_for_flow(frame, size)
        return self._shrunk


class StepSequence:
    """Links the flow results (steps) of a clip's consecutive frame pairs, and detects cuts between shots.

    Attributes:
        cuts: has been given every step.
        latest: the step that was added last.
    """

    def __init__(self) -> None:
        """Start an empty sequence of a clip's frame pairs, with a new detector of cuts."""
        self.cuts = Cuts()
        self.latest: Step | None = None
        self._next_index: int | None = None

    def add(self, step: Step, name: str, next_index: int) -> None:
        """Append the flow result of a clip's next frame pair, link it to the last one, and check for a cut.

        `name` is its first frame's, for messages. `next_index` is the index of its second frame.
        """
        self.cuts.add(None, name, step.similarity())
        step.follow(self.latest if step.index == self._next_index else None, self.cuts)
        self.latest = step
        self._next_index = next_index


def steps(session: Session, working_size: WorkingSize, frames: Frames, keep_gaps: bool) -> Iterator[Step]:
    """Yield a step for each pair of a clip's frames, and warn of gaps and cuts as `predict` does.

    It never reads ahead, so a live camera's step comes at once.
    """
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
