"""Move the edges of a disparity map onto those of the image, since matching windows fatten near objects."""

import cv2
import numpy as np

from vection.geometry.image.warping import spiral

MIN_JUMP_PX = 2
"""A step in disparity over this is an edge between surfaces. A slanted surface has smaller ones."""
JUMP_WINDOW_PX = 5
"""Pixels in a square of this side around such a step are corrected. Fattening reaches about that far."""
VOTERS = 24
"""How many neighbours vote on a pixel's disparity. More cost time in proportion."""
VOTER_REACH_PX = 12
"""How far away the furthest voter is, so that most voters lie outside the fattened rim."""
VOTER_SPREAD = 0.75
"""The power by which the voters' distances grow. It is over 0.5, so that near pixels count more."""
VOTE_COLOUR_GREY = 8
"""A neighbour whose colour differs by this many grey levels has 1/e of a vote."""
MIN_CHANGE_PX = 1
"""A pixel keeps its disparity if the vote is this close, since on a slope its own value is the finer one."""

_OFFSETS_X, _OFFSETS_Y = np.rint(spiral(VOTERS, VOTER_REACH_PX, VOTER_SPREAD)).astype(np.intp)
"""Where the voters are. The first is the pixel itself."""
_VOTE_BY_SUMMED_DIFFERENCE = np.rint(255 * np.exp(-np.arange(256) / 3 / VOTE_COLOUR_GREY)).astype(np.uint8)
"""A vote for each sum of the three channels' differences."""
_STEPS_PER_PX = 16
"""Disparities are compared as integers, in this many steps per pixel."""
_BATCH_PIXELS = 2**12
"""How many pixels are corrected at once, so that their voters stay in a core's own cache."""


def snap_to_colour_edges(disparity: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Give each pixel near a jump in disparity the weighted median of the neighbours that have its colour.

    Args:
        disparity: [height, width] float32, from 0 to 256.
        view: [height, width, 3] uint8.
    """
    window = np.ones((JUMP_WINDOW_PX, JUMP_WINDOW_PX), np.uint8)
    near_jump = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, window) > MIN_JUMP_PX
    places = np.flatnonzero(np.pad(near_jump, VOTER_REACH_PX))
    result = _padded(disparity)
    steps = (_STEPS_PER_PX * result).astype(np.int16)
    # With a fourth channel, a colour is one 32-bit number, which is quick to look up.
    colours = _padded(cv2.cvtColor(view, cv2.COLOR_RGB2RGBA)).view(np.uint32)
    offsets = _OFFSETS_Y * result.shape[1] + _OFFSETS_X

    for start in range(0, len(places), _BATCH_PIXELS):
        voters = offsets[:, None] + places[start : start + _BATCH_PIXELS]
        choices = steps.take(voters)
        votes = _votes(colours.take(voters))
        outvoted = np.flatnonzero(_is_outvoted(choices, votes))
        median = _weighted_median(choices.T[outvoted], votes.T[outvoted])
        result.put(voters[0, outvoted], median / _STEPS_PER_PX)
    return result[VOTER_REACH_PX:-VOTER_REACH_PX, VOTER_REACH_PX:-VOTER_REACH_PX]


def _padded(image: np.ndarray) -> np.ndarray:
    """Pad an image by mirroring, as far as the weighted median filter's window reaches."""
    reach = VOTER_REACH_PX
    return cv2.copyMakeBorder(image, reach, reach, reach, reach, cv2.BORDER_REFLECT)


def _votes(colours: np.ndarray) -> np.ndarray:
    """Weigh a pixel's neighbours (voters) from 0 to 255, by how close their colour is to its own.

    The first voter is the pixel itself.

    Args:
        colours: [VOTERS, pixels] uint32, each of which is four bytes of RGBA.
    """
    own = colours[:1].repeat(VOTERS, 0)
    differences = cv2.absdiff(colours.view(np.uint8), own.view(np.uint8)).reshape(VOTERS, -1, 4)
    red, green, blue, _ = cv2.split(differences)
    return cv2.LUT(cv2.add(cv2.add(red, green), blue), _VOTE_BY_SUMMED_DIFFERENCE)


def _is_outvoted(choices: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Tell which pixels a weighted median of nearby disparities would change by over `MIN_CHANGE_PX`.

    It does not compute the median.

    Args:
        choices: [VOTERS, pixels] int16, the voters' disparities in steps.
        votes: [VOTERS, pixels] uint8.
    """
    change = choices - choices[0]
    least = MIN_CHANGE_PX * _STEPS_PER_PX
    total = votes.sum(0, np.uint16)
    for_nearer = (votes * (change > least).view(np.uint8)).sum(0, np.uint16)
    for_further = (votes * (change < -least).view(np.uint8)).sum(0, np.uint16)
    return (2 * for_nearer > total) | (2 * for_further >= total)


def _weighted_median(choices: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Return the median of each row of whole numbers, weighted by the uint8 `votes` of the same shape."""
    # With the vote in the low byte, one sort orders both.
    ranked = np.sort(choices.astype(np.int32) << 8 | votes)
    running_votes = (ranked & 0xFF).cumsum(1, np.int32)
    middle = (2 * running_votes >= running_votes[:, -1:]).argmax(1)
    return ranked[np.arange(len(ranked)), middle] >> 8
