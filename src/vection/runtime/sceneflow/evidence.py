"""Check that a pixel's disparity rests on its own evidence, and not on that of its neighbours.

Matching windows and smoothing give a wire, a pole or a fence the disparity of what is behind it. A square
window then confirms that disparity, since most of it is background. The checks here look only at pixels
that would belong to the same thin object: the pixel itself, its row, its column, and the connected pixels
of its colour.
"""

from itertools import pairwise

import cv2
import numpy as np

from vection.geometry.image.warping import sample_right
from vection.runtime.sceneflow.planes import where
from vection.runtime.sceneflow.two_cores import on_two_cores

COLOUR_TOLERANCE_PX = 0.5
"""A pixel may have any colour that the right view has this near to its match, since the two cameras
sample the scene at different places (Birchfield and Tomasi 1998)."""
NOISE_WINDOW_PX = 41
"""The side of the square in which the usual colour error is measured. A thin object fills little of it."""
MAX_NOISE_GREY = 20
"""Colour errors count as at most this many grey levels when the usual error is measured."""
MIN_NOISE_GREY = 1
"""Rounding alone gives a colour error of about one grey level."""
CONTRAST_NOISE_FRACTION = 0.05
"""This fraction of the contrast around a pixel is expected as error, since one lens is often sharper."""
MAX_PIXEL_ERROR = 5.0
"""A single pixel is refused if its colour error is this many times the usual error."""
MAX_REGION_ERROR = 1.75
"""A region of one colour is refused if its mean colour error is this many times the usual error."""
REGION_ERROR_ALLOWANCE = 4.0
"""How far a region's summed error may exceed that, so that a region of a few pixels is not lost to noise."""

REGION_COLOUR_GREY = 15
"""Neighbours whose colours differ by this many grey levels are joined with a weight of 1/e."""
REGION_REACH_PX = 40
"""Within one colour, a pixel at this distance has a weight of 1/e."""

LINE_LENGTH_PX = 121
"""The length of row over which slopes are compared. On a shorter one, unrelated slopes agree by chance.
Half as much of a column is enough, because its pixels' slopes are more independent."""
SLOPE_SMOOTHING_PX = 5
"""Slopes are averaged over this much of their own row, which lifts faint texture above the noise."""
SLOPE_NOISE_GREY = 0.5
"""Slopes well under this many grey levels count neither for nor against a match."""
NEIGHBOUR_LINES = 31
"""How many rows or columns around a line show what agreement to expect of it."""
MIN_AGREEMENT_FRACTION = 0.5
"""A line must reach this fraction of the agreement of the lines around it."""
ROW_SLACK = 0.03
"""The agreement, on its scale of -1 to 1, by which a row may fall short through noise."""
COLUMN_SLACK = 0.15
"""The same for a column. It is larger, since a column that lies between two edges has little slope."""

MAX_PERIOD_PX = 128
"""The longest repetition that is looked for."""
TILE_HEIGHT_PX = 16
"""This many rows are averaged before a period is looked for, which favours upright bars."""
TILE_WIDTH_PX = 128
"""Each tile of this width has its own period, since perspective changes it along a fence."""
POOLED_TILES = 5
"""How many tiles, one above the other, decide a period together."""
REPEAT_NOISE_GREY = 1.0
"""Slopes under this many grey levels are not counted as edges that repeat."""
MAX_REPEATED_GREY = 100.0
"""A region is ambiguous if the slopes of its repeating edges exceed its others by this many grey levels."""


def has_own_evidence(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, matched: np.ndarray
) -> np.ndarray:
    """Find the matched pixels whose disparity is borne out by the object that they themselves show.

    Args:
        left: [height, width, 3] uint8, with the exposure of `right`.
        right: [height, width, 3] uint8.
        disparity: [height, width] float32, in pixels.
        matched: [height, width] bool, the pixels that matching windows confirm.

    Returns:
        [height, width] bool, a subset of `matched`.
    """
    error, lines_agree, repetition = on_two_cores(
        [
            lambda: _relative_colour_error(left, right, disparity, matched),
            lambda: _lines_agree(left, right, disparity),
            lambda: _repetition(left),
        ]
    )
    excess_error = error.clip(0, MAX_PIXEL_ERROR) - MAX_REGION_ERROR
    region_error, region_repeats = _sum_over_regions([excess_error, repetition], left)
    return (
        matched
        & (error < MAX_PIXEL_ERROR)
        & (region_error < REGION_ERROR_ALLOWANCE)
        & (region_repeats < MAX_REPEATED_GREY)
        & lines_agree
    )


def _relative_colour_error(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, matched: np.ndarray
) -> np.ndarray:
    """Measure how far each pixel's colour is from its match's, in multiples of the usual error nearby."""
    contrast = _largest_channel(cv2.morphologyEx(left, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    # OpenCV interpolates four channels in half the time that it takes for three.
    left, right = (cv2.cvtColor(view, cv2.COLOR_RGB2RGBA) for view in (left, right))
    before = sample_right(right, disparity + COLOUR_TOLERANCE_PX)
    centre = sample_right(right, disparity)
    after = sample_right(right, disparity - COLOUR_TOLERANCE_PX)
    too_dark = cv2.subtract(cv2.min(cv2.min(before, after), centre), left)
    too_bright = cv2.subtract(left, cv2.max(cv2.max(before, after), centre))
    error = _largest_channel(cv2.max(too_dark, too_bright))

    window = (NOISE_WINDOW_PX, NOISE_WINDOW_PX)
    counted = matched.view(np.uint8)
    total = cv2.boxFilter(error.clip(0, MAX_NOISE_GREY) * counted, cv2.CV_32F, window, normalize=False)
    count = cv2.boxFilter(counted, cv2.CV_32F, window, normalize=False)
    usual = total / (count + 1) + MIN_NOISE_GREY + CONTRAST_NOISE_FRACTION * contrast.astype(np.float32)
    return error / usual


def _lines_agree(left: np.ndarray, right: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """Find the pixels whose stereo match fits their own row and column about as well as adjacent ones.

    A plain horizontal bar has the right colour at any disparity. It shows itself as rows whose slopes do
    not confirm the match, between rows whose slopes do. No filter here mixes one row's slopes with another's.
    """
    ours = _grey_slope(left)
    theirs = sample_right(_grey_slope(right), disparity)
    smoothing = (SLOPE_SMOOTHING_PX, 1)
    smooth_agreement = _agreement(cv2.blur(ours, smoothing), cv2.blur(theirs, smoothing))

    row = cv2.blur(smooth_agreement, (LINE_LENGTH_PX, 1))
    rows_around = cv2.blur(row, (1, NEIGHBOUR_LINES))
    column = cv2.blur(_agreement(ours, theirs), (1, LINE_LENGTH_PX // 2))
    columns_around = cv2.blur(column, (NEIGHBOUR_LINES, 1))
    row_agrees = row > MIN_AGREEMENT_FRACTION * rows_around - ROW_SLACK
    column_agrees = column > MIN_AGREEMENT_FRACTION * columns_around - COLUMN_SLACK
    return row_agrees & column_agrees


def _grey_slope(view: np.ndarray) -> np.ndarray:
    """Return the brightness of each pixel's right neighbour less that of its left one, as float32."""
    red, green, blue = cv2.split(view)
    total = red.astype(np.int16) + green + blue  # Rounding to a grey byte would erase faint texture.
    return cv2.Sobel(total, cv2.CV_32F, 1, 0, ksize=1, scale=1 / 3, borderType=cv2.BORDER_REPLICATE)


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Score how well two brightness gradients agree: near 1 if equal, 0 if one is flat, -1 if opposite."""
    together = np.abs(first + second)
    apart = cv2.absdiff(first, second)
    return (together - apart) / (np.maximum(together, apart) + SLOPE_NOISE_GREY)


def _repetition(view: np.ndarray) -> np.ndarray:
    """Score each pixel, in grey levels: positive on an edge that recurs one period along its row.

    The score is the pixel's slope, less its difference from the slope one period to the left or right.
    A bar of a fence matches the next bar as well as it matches itself, so its match is no evidence.
    """
    flat = 128  # Slopes are halved and stored around this value, so that they fit in a byte.
    slope = cv2.Sobel(view, cv2.CV_8U, 1, 0, ksize=1, scale=0.5, delta=flat)
    period = _periods(view)

    def distance(other: np.ndarray) -> np.ndarray:
        """Return, for each pixel, how much its gradient differs from `other`, in the worst colour channel."""
        return _largest_channel(cv2.absdiff(slope, other))

    strength = distance(np.full_like(slope, flat))
    change_leftward = distance(sample_right(slope, period, whole=True))
    change_rightward = distance(sample_right(slope, -period, whole=True))
    change = where(period > 0, cv2.min(change_leftward, change_rightward), strength)
    return cv2.addWeighted(strength, 1, change, -1, -REPEAT_NOISE_GREY, dtype=cv2.CV_32F)


def _periods(view: np.ndarray) -> np.ndarray:
    """Find the shift along the rows at which the view best resembles itself around each pixel.

    Returns:
        [height, width] float32, in whole pixels: the peak of the autocorrelation of each tile's slopes.
        It is 0 where that has no peak.
    """
    height, width = view.shape[:2]
    whole_tiles = cv2.copyMakeBorder(view, 0, -height % TILE_HEIGHT_PX, 0, 0, cv2.BORDER_REFLECT)
    bands = whole_tiles.reshape(-1, TILE_HEIGHT_PX, width, 3).sum(1, np.uint16)
    slopes = cv2.Sobel(bands, cv2.CV_32F, 1, 0, ksize=1).transpose(0, 2, 1)
    window = 2 * MAX_PERIOD_PX
    tiles = []
    for centre in range(TILE_WIDTH_PX // 2, width + TILE_WIDTH_PX // 2, TILE_WIDTH_PX):
        start = max(0, min(centre - window // 2, width - window))
        # The padding keeps the correlation from wrapping around.
        spectrum = np.fft.rfft(slopes[..., start : start + window], window + MAX_PERIOD_PX)
        power = cv2.blur(np.square(np.abs(spectrum)).sum(1), (1, POOLED_TILES))
        correlation = np.fft.irfft(power)[:, :MAX_PERIOD_PX]
        # Any smooth texture resembles itself at small shifts. A period lies beyond that central peak.
        beyond_centre = np.logical_or.accumulate(correlation <= 0, 1)
        tiles.append((correlation * beyond_centre).argmax(1))
    periods = np.stack(tiles, 1).astype(np.float32).repeat(TILE_WIDTH_PX, 1)[:, :width]
    return periods.repeat(TILE_HEIGHT_PX, 0)[:height]


def _sum_over_regions(planes: list[np.ndarray], view: np.ndarray) -> list[np.ndarray]:
    """Sum each [height, width] float32 plane over the connected pixels that have each pixel's colour.

    This is a recursive edge-aware filter (Gastal and Oliveira 2011), along the rows and then the columns.
    """
    differences = np.arange(256)
    weights = np.exp(-((differences / REGION_COLOUR_GREY) ** 2) - 1 / REGION_REACH_PX).astype(np.float32)
    # Tiny weights are cut off, since arithmetic on subnormal numbers is very slow.
    weights[differences > 2 * REGION_COLOUR_GREY] = 0
    values = cv2.merge(planes)
    for _ in range(2):
        values = cv2.transpose(values)
        view = cv2.transpose(view)
        if len(view) > 1:
            links = cv2.LUT(_largest_channel(cv2.absdiff(view[1:], view[:-1])), weights)
            _sum_along_columns(values, cv2.merge([links] * len(planes)))
    return list(cv2.split(values))


def _sum_along_columns(values: np.ndarray, links: np.ndarray) -> None:
    """Add to each row, in place, all others, each weighted by the product of the `links` between the two."""
    steps = list(zip(pairwise(values), links, strict=True))
    carried = np.empty_like(values[0])
    for (above, below), link in steps:
        below += np.multiply(above, link, out=carried)
    # Each row now has all that lies above it. It gets the whole sum of the next, less its own part in that.
    for (above, below), link in reversed(steps):
        np.multiply(above, link, out=carried)
        np.subtract(below, carried, out=carried)
        carried *= link
        above += carried


def _largest_channel(image: np.ndarray) -> np.ndarray:
    """Return the largest of each pixel's red, green and blue."""
    red, green, blue, *_ = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)
