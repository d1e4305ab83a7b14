"""Following points through a clip: when they start, and what becomes of them at cuts.

`following` moves the points from one frame to the next.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vection.core.console import VectionError, some, warn
from vection.data.flow.cuts import Cuts, goes_blank, is_poor_match, resumes, similarity
from vection.data.flow.datasets.clips import Clip
from vection.formats.bit_depth import SteadyScale
from vection.formats.images import check_same_size
from vection.geometry.image.warping import MAX_SIDE
from vection.runtime.flow import patches
from vection.runtime.flow.following import (
    PATIENCE_FRAMES,
    POINT_STATE,
    View,
    advance_points,
    colours_at,
    learn_patches,
    places,
)
from vection.runtime.flow.frames import own_copy
from vection.runtime.flow.seeds import starting_points


class Tracks(NamedTuple):
    """The paths of points through a whole clip.

    Attributes:
        paths: [frames, points, 2] float32, (x, y) in pixels. A hidden point's place is a guess.
        visible: [frames, points] bool.
    """

    paths: np.ndarray
    visible: np.ndarray


class _Interruption(NamedTuple):
    """A shot that ended at a cut, a flash or a blank frame, and may yet come back.

    Attributes:
        shot: its number, which is the index of the frame at which it began.
        view: its last frame.
        ended_at: the index of that frame.
        blank: whether the next frame was blank.
    """

    shot: int
    view: View
    ended_at: int
    blank: bool


class Tracker:
    """Follows points from frame to frame, in constant memory.

    Attributes:
        index: of the latest frame, from 0.
        cuts: the cuts between shots that it has met.
        added: how many points it was ever given.
    """

    def __init__(self, frame: np.ndarray, estimate: Callable[..., np.ndarray] | None = None) -> None:
        """Start at `frame`, with no points yet. `estimate` returns the flow between two frames."""
        self._estimate = estimate
        self._scale = SteadyScale()
        self._state = np.zeros(0, POINT_STATE)
        self._view = self._view_of(frame)
        self.index = 0
        self.added = 0
        self.cuts = Cuts()
        self._shot = 0
        self._interruption: _Interruption | None = None

    @property
    def numbers(self) -> np.ndarray:
        """The points' numbers, [N], which count up from 0 in the order in which they were added."""
        return self._state["number"].copy()

    @property
    def started(self) -> np.ndarray:
        """Whether each point's first frame has been reached, [N] bool."""
        return self._state["start"] <= self.index

    @property
    def points(self) -> np.ndarray:
        """The points' (x, y) in the latest frame, [N, 2]. It is NaN for a point that starts later."""
        return np.where(self.started[:, None], places(self._state), np.float32(np.nan))

    @property
    def visible(self) -> np.ndarray:
        """Whether each point can be seen in the latest frame, [N] bool."""
        return self.started & (self._state["hidden"] == 0)

    def add(self, points: Any = (), *, box: Any = None, mask: Any = None) -> None:
        """Start to follow more points.

        Args:
            points: [N, 2], (x, y) in the latest frame; or [N, 3], (frame, x, y), to start in a later one.
            box: (x, y, width, height), a part of the latest frame to cover with a grid of points.
            mask: [height, width], which is covered likewise wherever it is not black.
        """
        found = starting_points(self._view.frame, self.index, points, box, mask)
        new = np.zeros(len(found), POINT_STATE)
        new["number"] = self.added + np.arange(len(new))
        new["start"] = found[:, 0]
        new["pose"] = patches.upright(found[:, 1:])
        new["velocity"] = np.nan
        self._state = np.concatenate([self._state, new])
        self.added += len(new)
        self._start_points()

    def forget_lost(self) -> None:
        """Drop the points that have been hidden for so long that they are no longer looked for."""
        self._state = self._state[self._state["hidden"] <= PATIENCE_FRAMES]

    def advance(
        self, frame: np.ndarray, flow: np.ndarray | None = None, name: str = ""
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move on to the next frame, and return `points` and `visible` there.

        Args:
            frame: the next frame.
            flow: from the latest frame to that one, if it is already known.
            name: of the latest frame, for the warning about cuts.
        """
        view = self._view_of(frame)
        check_same_size({f"frame {self.index}": self._view.frame, f"frame {self.index + 1}": view.frame})
        value = similarity(self._view.frame, view.frame)
        self.cuts.add(None, name or f"frame {self.index}", value)
        if self._interruption and self._is_over(self._interruption, view, value):
            self._resume(self._interruption, view)
        elif self._in_shot().any():
            self._follow(view, self._flow(self._view, view) if flow is None else flow)
        self._state["hidden"][self.started & ~self._in_shot()] += 1
        self._view = view
        self.index += 1
        self._start_points()
        return self.points, self.visible

    def _in_shot(self) -> np.ndarray:
        """Return which points have started, and belong to the shot that is being shown."""
        return self.started & (self._state["shot"] == self._shot)

    def _follow(self, view: View, flow: np.ndarray) -> None:
        """Move the tracked points along the flow to the next frame, or suspend them at a cut or a blank."""
        frames = (self._view.frame, view.frame)
        blank = goes_blank(*frames)
        if blank or self.cuts.breaks_at_latest(frames, flow):
            self._interruption = _Interruption(self._shot, self._view, self.index, blank)
            self._shot = self.index + 1
        else:
            rows = self._in_shot()
            self._state[rows] = advance_points(self._state[rows], self._view, view, flow)

    def _is_over(self, interruption: _Interruption, view: View, latest_similarity: float) -> bool:
        """Return whether the next frame returns to the scene that a cut, a flash or a blank interrupted."""
        frames_since = self.index - interruption.ended_at
        # A cut spoils only one pair. Two in a row are a flash, heavy rain or fast motion.
        if frames_since == 1 and not interruption.blank and is_poor_match(latest_similarity):
            return True
        return frames_since <= PATIENCE_FRAMES and resumes(interruption.view.frame, view.frame)

    def _resume(self, interruption: _Interruption, view: View) -> None:
        """Resume tracking after an interruption, by moving the points from the frame before it to `view`."""
        self._shot = interruption.shot
        self._interruption = None
        rows = self._in_shot()
        if rows.any():
            # A point may have gone any distance meanwhile, so its last velocity is no guide.
            self._state["velocity"][rows] = np.nan
            flow = self._flow(interruption.view, view)
            self._state[rows] = advance_points(self._state[rows], interruption.view, view, flow)

    def _flow(self, old: View, new: View) -> np.ndarray:
        """Estimate the flow between two frames."""
        assert self._estimate
        return self._estimate(old.frame, new.frame)

    def _start_points(self) -> None:
        """Learn the patch and the colour of the points that start in the latest frame."""
        rows = np.flatnonzero(self._state["start"] == self.index)
        if rows.size:
            self._state["shot"][rows] = self._shot
            learn_patches(self._state, rows, self._view)
            self._state["colour"][rows] = colours_at(self._view, places(self._state[rows]))

    def _view_of(self, given: np.ndarray) -> View:
        """Copy a caller's frame, bring it to 8 bits, and prepare it for tracking."""
        [frame] = self._scale([own_copy(given)])
        if max(frame.shape) > MAX_SIDE:
            raise VectionError(f"a frame to track in has at most {MAX_SIDE:,} pixels a side")
        return View.of(frame)


def warn_of_crossed_gaps(clip: Clip) -> None:
    """Warn if frames are missing from a clip. A track must go on, so it crosses the gap."""
    if clip.gaps:
        warn(
            f"frames are missing after {some([clip.frames[gap] for gap in sorted(clip.gaps)])}. "
            "Points are followed across the gap, and may jump or be lost there."
        )
