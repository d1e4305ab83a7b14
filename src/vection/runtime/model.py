"""The object that `vection.load` returns: an exported network that is called like a function."""

import math
from collections import namedtuple
from collections.abc import Iterable, Iterator
from dataclasses import replace
from inspect import Parameter, Signature
from os import PathLike
from typing import Any

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import TASKS, Arrays, Port, one_at_a_time
from vection.formats.bit_depth import as_frames
from vection.formats.images import check_same_size
from vection.runtime.flow.frames import frames as read_frames
from vection.runtime.flow.streaming import Shrinker, Step, steps
from vection.runtime.flow.tracking import Tracker, Tracks, warn_of_crossed_gaps
from vection.runtime.metadata import migrate_card
from vection.runtime.onnx_runtime import Session
from vection.runtime.rescaling import at_size, fit_within

MAX_WORKING_PIXELS = 4096 * 3072
"""A network needs hundreds of bytes per pixel, so larger images must be worked on smaller."""
Clip = str | PathLike[str] | Iterable[Any]


class Model:
    """An exported network that runs on NumPy images of any size.

    Call it with the task's inputs, by position or by name, without a batch axis. It returns the output, or a
    named tuple if there are several.

    Attributes:
        task: `flow`, `sceneflow` or `driving`.
        card: the model card.
        path: its ONNX file.
        device: where it runs, such as `cpu` or `cuda`.
    """

    def __init__(self, session: Session, fast: bool = False, max_side: int | None = None) -> None:
        """Wrap a loaded ONNX session.

        Args:
            session: the network and its card.
            fast: whether to work at the card's `fastScale` of the input's size.
            max_side: the most pixels that the network's input may have on either side.
        """
        if max_side is not None and not max_side >= 1:
            raise VectionError(f"the longest side must be a positive number of pixels, not {max_side}")
        self.session = session
        self.path = session.path
        self.device = session.device
        self.card: dict[str, Any] = session.card
        self.task: str = self.card["task"]
        self._scale = migrate_card(self.card)["fastScale"] if fast else 1
        self._max_side = max_side
        self._ports = TASKS[self.task]
        self._arguments = Signature(
            [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in self._ports.inputs]
        )
        self._result: Any = namedtuple("Prediction", list(self._ports.outputs))  # type: ignore[misc]

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """Run the network on one sample, and return its outputs at the size of the input."""
        outputs = self._predict(self._arguments.bind(*inputs, **named).arguments, self._ports.outputs)
        values = [
            outputs[name] if port.shape else float(outputs[name])
            for name, port in self._ports.outputs.items()
        ]
        return values[0] if len(values) == 1 else self._result(*values)

    def estimate(self, frame1: np.ndarray, frame2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the flow between two RGB frames, and its confidence.

        Returns:
            The flow, [height, width, 2], (right, down) in pixels; and how far to trust each vector,
            [height, width], from 0 to 1.
        """
        self._require_flow("estimate")
        pair = as_frames([frame1, frame2])
        check_same_size({"frame1": pair[0], "frame2": pair[1]})
        step = Step(self.session, pair, Shrinker(self.working_size)(pair))
        return step.flow, step.confidence

    def stream(self, frames: Clip, keep_gaps: bool = False) -> Iterator[Step]:
        """Run through a clip, and yield a step for each pair of consecutive frames.

        A step has `index`, `frame`, `next_frame`, `flow`, `confidence` and `motion()`.

        Args:
            frames: arrays, from any iterable however long; or anything else that `vection.frames` takes.
            keep_gaps: whether to pair a folder's frames across those that are missing.
        """
        self._require_flow("stream")
        return steps(self.session, self.working_size, read_frames(frames), keep_gaps)

    def tracker(self, frame: np.ndarray) -> Tracker:
        """Return a live tracker that starts at this frame. `add` points, and `advance` it frame by frame."""
        self._require_flow("tracker")
        return Tracker(frame, self)

    def track(self, frames: Clip, points: Any = (), *, box: Any = None, mask: Any = None) -> Tracks:
        """Follow points through a clip.

        Args:
            frames: as for `stream`.
            points, box, mask: as for `Tracker.add`.

        Returns:
            `paths`, [frames, N, 2], which are NaN before a point starts; and `visible`, [frames, N].
        """
        self._require_flow("track")
        rest = read_frames(frames)
        first = next(rest, None)
        if first is None:
            raise VectionError("there is no frame to track points in")
        if rest.clip:
            warn_of_crossed_gaps(rest.clip)
        tracker = self.tracker(first)
        tracker.add(points, box=box, mask=mask)
        found = [(tracker.points, tracker.visible), *map(tracker.advance, rest)]
        if not tracker.started.all():
            raise VectionError(f"a point starts after the clip's last frame, which is {tracker.index}")
        tracker.cuts.warn()
        paths, visible = zip(*found, strict=True)
        return Tracks(np.stack(paths), np.stack(visible))

    def _require_flow(self, method: str) -> None:
        """Raise an error that names `method`, unless this is a flow model."""
        if self.task != "flow":
            raise VectionError(f"{method} needs a flow model, and {self.path} is a {self.task} model")

    def _predict(self, given: dict[str, Any], wanted: dict[str, Port]) -> Arrays:
        """Check and convert a caller's inputs, and run the network at the working size.

        The network computes all of its outputs, but only the `wanted` ones are checked and enlarged.
        """
        ports = self._ports.inputs
        image_names = [name for name, port in ports.items() if port.shape]
        frames = map(np.ascontiguousarray, as_frames([given[name] for name in image_names]))
        sample = dict(zip(image_names, frames, strict=True))
        check_same_size(sample)
        for name in ports.keys() - image_names:
            sample[name] = np.array(ports[name].number(name, given[name]), ports[name].dtype)
        predict = one_at_a_time(self.task, replace(self.session, outputs=wanted).predict)
        return at_size(self.task, predict, self.working_size(*sample[image_names[0]].shape[:2]))(sample)

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        """Return the height and width at which the network runs on images of this size.

        Raises:
            VectionError: if that is more than `MAX_WORKING_PIXELS`.
        """
        if self.session.fixed_size:
            return self.session.fixed_size
        longest = math.ceil(max(height, width) * self._scale)
        height, width = fit_within(np.empty((height, width, 0)), min(longest, self._max_side or longest))
        if height * width > MAX_WORKING_PIXELS:
            raise VectionError(
                f"{width}×{height} is more than the {MAX_WORKING_PIXELS:,} pixels that a model works on. "
                "Pass --max-side 2048 (in Python, max_side=2048); the result keeps the full size."
            )
        return height, width
