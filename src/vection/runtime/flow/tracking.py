"""Following points through a clip.

A point goes with the flow of the pixels near it that look and move as it does. That keeps it on its object
at an edge, and behind what covers it. Adding flow up would add up its errors, so the point is then aligned
with the patch that was around it at the start, as in Shi and Tomasi's tracker (1994). Where that fails, as
on what bends, the point is still visible while it has its colour, and its patch is looked for nearby.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from vection.core.console import VectionError, some, warn
from vection.data.flow.cuts import Cuts, goes_blank, is_poor_match, resumes, similarity
from vection.data.flow.datasets.clips import Clip
from vection.formats.bit_depth import SteadyScale
from vection.formats.images import check_same_size
from vection.geometry.image.warping import MAX_SIDE, in_frame, pixels, sample, spiral
from vection.runtime.flow import patches
from vection.runtime.flow.frames import own_copy
from vection.runtime.flow.photometry import exposure
from vection.runtime.flow.seeds import seeds

PATIENCE = 30
"""For how many frames a point is looked for."""

_ALIKE, _FOLLOWS, _FOUND = 0.15, 0.2, 0.1
"""The most mismatch with the first patch, with the last frame's, and after a search."""
_REACH = 12
"""Pixels, of a search."""
_CONTRAST = 2 * patches.NOISE
"""A flatter patch would be found anywhere."""
_STRETCH = 1.6
"""A patch that has grown or shrunk by more is too unlike its pixels, and is learned again."""
_TINT, _JOLT, _NEAR = 20, 3, 8
"""By how much a neighbour on the same object may well differ: in colour, in velocity and in place."""
_OWN_COLOUR, _OWN_MOTION = 50, 2
"""By how much a visible point's pixel may differ from its colour, and the flow there from its motion."""
_ROUGH, _TOGETHER = 1.5, 0.5
"""Pixels by which the flow may vary around a neighbour, and within a patch, before it counts for less."""
_COAST, _INERTIA = 1, 0.5
"""A hidden point allows less of a jolt, or what covers it would carry it off; and the velocity it keeps."""
_NEIGHBOURS = spiral(128, 48, 1.5)
_STATE = np.dtype(
    [
        ("number", int),
        ("start", int),
        ("pose", np.float32, (2, 3)),
        ("velocity", np.float32, 2),  # Less the frame's own, which jumps when the camera shakes.
        ("colour", np.float32, 3),
        ("patch", np.float32, patches.SIDE**2),
        ("unmatched", int),  # Frames since its patch was found.
        ("hidden", int),  # Frames since it was visible.
        ("shot", int),  # It is followed only while this shot is shown.
    ]
)


class Tracks(NamedTuple):
    """
    Attributes:
        paths: [frames, points, 2] float32, (x, y) in pixels. A hidden point's place is a guess.
        visible: [frames, points] bool.
    """

    paths: np.ndarray
    visible: np.ndarray


class _View(NamedTuple):
    """A frame as RGB uint8; the same smoothed; and as `patches.grey_and_slopes`."""

    frame: np.ndarray
    colours: np.ndarray
    image: np.ndarray


class _Interruption(NamedTuple):
    """A shot that ended at a cut, a flash or a blank frame, and may yet come back.

    Attributes:
        shot: its number, which is the index of the frame at which it began.
        view: its last frame.
        ended_at: the index of that frame.
        blank: whether the next frame was blank.
    """

    shot: int
    view: _View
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
        """`estimate` gives the flow between two frames."""
        self._estimate, self._scale, self._state = estimate, SteadyScale(), np.zeros(0, _STATE)
        self._view, self.index, self.added = self._view_of(frame), 0, 0
        self.cuts = Cuts()
        self._shot = 0
        self._interruption: _Interruption | None = None

    @property
    def numbers(self) -> np.ndarray:
        """[N]: each point's place in the order in which they were added."""
        return self._state["number"].copy()

    @property
    def started(self) -> np.ndarray:
        return self._state["start"] <= self.index

    @property
    def points(self) -> np.ndarray:
        """[N, 2], (x, y). NaN for a point that starts in a later frame."""
        return np.where(self.started[:, None], _places(self._state), np.float32(np.nan))

    @property
    def visible(self) -> np.ndarray:
        return self.started & (self._state["hidden"] == 0)

    def add(self, points: Any = (), *, box: Any = None, mask: Any = None) -> None:
        """Start to follow more points.

        Args:
            points: [N, 2], (x, y) in the latest frame; or [N, 3], (frame, x, y), to start in a later one.
            box, mask: (x, y, width, height), or [height, width]: a part of the latest frame to cover.
        """
        found = seeds(self._view.frame, self.index, points, box, mask)
        new = np.zeros(len(found), _STATE)
        new["number"], new["start"] = self.added + np.arange(len(new)), found[:, 0]
        new["pose"], new["velocity"] = patches.upright(found[:, 1:]), np.nan
        self._state, self.added = np.concatenate([self._state, new]), self.added + len(new)
        self._start()

    def forget_lost(self) -> None:
        """Drop the points that are no longer looked for."""
        self._state = self._state[self._state["hidden"] <= PATIENCE]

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
        self._view, self.index = view, self.index + 1
        self._start()
        return self.points, self.visible

    def _in_shot(self) -> np.ndarray:
        """Return which points have started, and belong to the shot that is being shown."""
        return self.started & (self._state["shot"] == self._shot)

    def _follow(self, view: _View, flow: np.ndarray) -> None:
        """Move this shot's points on to the next frame, unless that frame ends the shot."""
        frames = (self._view.frame, view.frame)
        blank = goes_blank(*frames)
        if blank or self.cuts.breaks_at_latest(frames, flow):
            self._interruption = _Interruption(self._shot, self._view, self.index, blank)
            self._shot = self.index + 1
        else:
            rows = self._in_shot()
            self._state[rows] = _advanced(self._state[rows], self._view, view, flow)

    def _is_over(self, interruption: _Interruption, view: _View, latest_similarity: float) -> bool:
        """Return whether the next frame continues the shot that was interrupted."""
        frames_since = self.index - interruption.ended_at
        # A cut spoils only one pair. Two in a row are a flash, heavy rain or fast motion.
        if frames_since == 1 and not interruption.blank and is_poor_match(latest_similarity):
            return True
        return frames_since <= PATIENCE and resumes(interruption.view.frame, view.frame)

    def _resume(self, interruption: _Interruption, view: _View) -> None:
        """Take up an interrupted shot again, by moving its points from its last frame to `view`."""
        self._shot = interruption.shot
        self._interruption = None
        rows = self._in_shot()
        if rows.any():
            # A point may have gone any distance meanwhile, so its last velocity is no guide.
            self._state["velocity"][rows] = np.nan
            flow = self._flow(interruption.view, view)
            self._state[rows] = _advanced(self._state[rows], interruption.view, view, flow)

    def _flow(self, old: _View, new: _View) -> np.ndarray:
        """Estimate the flow between two frames."""
        assert self._estimate
        return self._estimate(old.frame, new.frame)

    def _start(self) -> None:
        if (rows := np.flatnonzero(self._state["start"] == self.index)).size:
            self._state["shot"][rows] = self._shot
            _learn(self._state, rows, self._view)
            self._state["colour"][rows] = _at(self._view.colours, _places(self._state[rows]))

    def _view_of(self, given: np.ndarray) -> _View:
        [frame] = self._scale([own_copy(given)])
        if max(frame.shape) > MAX_SIDE:
            raise VectionError(f"a frame to track in has at most {MAX_SIDE:,} pixels a side")
        return _View(frame, cv2.GaussianBlur(frame, (0, 0), 0.6), patches.grey_and_slopes(frame))


def warn_of_crossed_gaps(clip: Clip) -> None:
    """Warn if frames are missing from a clip. A track must go on, so it crosses the gap."""
    if clip.gaps:
        warn(
            f"frames are missing after {some([clip.frames[gap] for gap in sorted(clip.gaps)])}. "
            "Points are followed across the gap, and may jump or be lost there."
        )


def _advanced(state: np.ndarray, old: _View, new: _View, flow: np.ndarray) -> np.ndarray:
    """The points' `state` in the `new` frame. It changes the one that it is given."""
    some = (slice(None, None, max(1, round(np.sqrt(flow.size / 2000)))),) * 2
    x, y = cv2.split((pixels(*flow.shape[:2])[some] + flow[some]).round())
    gain, offset = exposure(old.image[some][..., 0], sample(new.image, x, y)[..., 0])

    def relit(levels: np.ndarray) -> np.ndarray:
        return (np.float32(gain) * levels + np.float32(offset)).clip(0, 255)

    state["patch"], state["colour"] = relit(state["patch"]), relit(state["colour"])
    start, held, shake = _places(state), state["unmatched"] == 0, np.median(flow[some], (0, 1))
    x, y = start.T[..., None] + _NEIGHBOURS[:, None]
    flows, colours = sample(flow, x, y), relit(sample(old.colours, x, y))
    new_point = np.isnan(state["velocity"][:, :1])
    expected = np.where(new_point, flows[:, 0], state["velocity"] + shake)
    jolt = np.select([new_point, state["hidden"][:, None] == 0], [np.inf, _JOLT], _COAST)
    # At an object's edge, both the flow and the pixels blend two motions.
    roughness = cv2.morphologyEx(flow, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    doubts = (
        _square(colours - state["colour"][:, None]) / _TINT**2,
        _square(flows - expected[:, None]) / jolt**2,
        _square(sample(roughness, x, y)) / (_ROUGH**2 + 0.01 * _square(flows)),
        _square(_NEIGHBOURS.T) / _NEAR**2,
        _square(sample(new.colours, x + flows[..., 0], y + flows[..., 1]) - colours) / _TINT**2,
    )
    motion = _consensus(flows, np.exp(-2 * sum(map(np.log1p, doubts))))
    poses = state["pose"].copy()
    state["pose"][..., 0] += motion
    state["unmatched"] += 1

    def match(rows: np.ndarray, looks: np.ndarray, pose: np.ndarray) -> patches.Match:
        # Pixels that move otherwise lie on another object.
        apart = np.dstack([patches.cut(flow, pose) - motion[rows, None], patches.cut(roughness, pose)])
        allowed = _TOGETHER**2 * (1 + 0.01 * _square(motion[rows, None]))
        support = (1 + _square(np.nan_to_num(apart)) / allowed) ** -2
        return patches.align(new.image, looks, np.dstack([(start + motion)[rows], pose[..., 1:]]), support)

    rows = np.flatnonzero(held)
    _accept(state, rows, match(rows, state["patch"][rows], poses[rows]), _ALIKE, new)
    # What changed little since the last frame is still the point, whose look is learned again.
    rows = np.flatnonzero(
        (state["unmatched"] == 1) | ((state["unmatched"] > PATIENCE) & (state["hidden"] == 0))
    )
    pose = patches.upright(start[rows])
    last = match(rows, relit(patches.cut(old.image, pose)[..., 0]), pose)
    _learn(state, _accept(state, rows, last, _FOLLOWS, new), new)
    _look_for(state, new)

    end, matched = _places(state), state["unmatched"] == 0
    own = _looks_like_itself(state, end, new) & (_square(flows[:, 0] - motion) < _OWN_MOTION**2)
    state["hidden"] = np.where(matched | (own & (state["hidden"] <= PATIENCE)), 0, state["hidden"] + 1)
    state["colour"] += 0.1 * matched[:, None] * (_at(new.colours, end) - state["colour"])
    guess = motion + _INERTIA * (expected - motion)
    state["velocity"] = np.where((held & matched)[:, None], end - start, guess) - shake
    return state


def _consensus(flows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[N, 2]: the mean of those of [N, neighbours, 2] `flows` that agree with the weightiest."""
    best = np.take_along_axis(flows, weights.argmax(1)[:, None, None], 1)
    weights = weights / np.square(1 + _square(flows - best))
    return (flows * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)


def _look_for(state: np.ndarray, view: _View) -> None:
    wanted = (state["unmatched"] > 0) & (state["unmatched"] <= PATIENCE)
    rows = np.flatnonzero(wanted & in_frame(view.frame, *_places(state).T))
    if (rows := rows[np.nanstd(state["patch"][rows], -1) > _CONTRAST]).size:
        lost = state[rows]
        guess = np.array([patches.search(view.image, one["patch"], one["pose"], _REACH) for one in lost])
        _accept(
            state,
            rows,
            patches.align(view.image, lost["patch"], guess, np.ones_like(lost["patch"])),
            _FOUND,
            view,
        )


def _accept(
    state: np.ndarray, rows: np.ndarray, match: patches.Match, limit: float, view: _View
) -> np.ndarray:
    """Put the points that match well enough where they were found, and return their rows."""
    stretch = np.linalg.svd(match.pose[..., 1:], compute_uv=False)
    good = (match.mismatch < limit) & _looks_like_itself(state[rows], match.pose[..., 0], view)
    good &= (stretch[:, 0] < _STRETCH) & (stretch[:, 1] > 1 / _STRETCH)
    state["pose"][rows[good]], state["unmatched"][rows[good]] = match.pose[good], 0
    return rows[good]


def _learn(state: np.ndarray, rows: np.ndarray, view: _View) -> None:
    state["pose"][rows] = pose = patches.upright(_places(state[rows]))
    state["patch"][rows] = patches.cut(view.image, pose)[..., 0]


def _looks_like_itself(state: np.ndarray, places: np.ndarray, view: _View) -> np.ndarray:
    return in_frame(view.frame, *places.T) & (
        _square(_at(view.colours, places) - state["colour"]) < _OWN_COLOUR**2
    )


def _places(state: np.ndarray) -> np.ndarray:
    return state["pose"][..., 0].copy()


def _at(colours: np.ndarray, places: np.ndarray) -> np.ndarray:
    return sample(colours, places[:, :1], places[:, 1:])[:, 0] if len(places) else np.empty((0, 3))


def _square(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", vectors, vectors)
