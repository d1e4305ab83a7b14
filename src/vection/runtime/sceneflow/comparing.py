"""Compare two views at their matches: census distance, texture, and differences of exposure."""

import cv2
import numpy as np

from vection.geometry.image.classical import grey
from vection.geometry.image.warping import sample_at, sample_right
from vection.runtime.sceneflow import semiglobal

MAX_CENSUS_BITS = 8
"""The census distance, in bits of 24, under which two places look alike. Unrelated ones differ by 11."""
CENSUS_WINDOW_PX = 7
"""The side of the square over which census distances are averaged, since a single pixel's is noisy."""
MIN_SLOPE_GREY = 0.15
"""The least mean slope, in grey levels per pixel, that counts as texture. Rounding alone leaves less."""
TEXTURE_WINDOW_PX = 9
"""The side of the square over which that slope is averaged: a census window and a small margin."""
EXPOSURE_WINDOW_PX = 61
"""The side of the square over which exposure is compared. It is large, so that texture averages out."""
EXPOSURE_ROW_STRIDE = 4
"""Exposure is compared on every so many rows only, since it changes slowly."""
MAX_EXPOSURE_DIFFERENCE_GREY = 25
"""Differences count as at most this many grey levels, since larger ones come from wrong matches."""
UNTRUSTED_WEIGHT = 0.01
"""The weight of a match that has no confidence, so that a region without any still gets a correction."""
OUT_OF_VIEW_WEIGHT = 1e-4
"""The weight of a match beyond the right view's edge. It only keeps the sum of weights above zero."""


def census_distance(view: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """Measure how many census bits differ between two aligned grey views, as a mean around each pixel."""
    bits = semiglobal.hamming(semiglobal.census(view), semiglobal.census(warped))
    return cv2.boxFilter(bits, cv2.CV_32F, (CENSUS_WINDOW_PX, CENSUS_WINDOW_PX))


def census_distance_along(frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Measure the census distance between each pixel of an RGB frame and where `flow` puts it in another.

    Returns:
        [height, width], in bits. It is NaN where the flow leaves the frame.
    """
    warped = sample_at(grey(frame2), flow)
    return np.where(np.isnan(warped), np.nan, census_distance(grey(frame1), warped))


def compare_stereo(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare each pixel of a left RGB view with its match in the right one.

    Returns:
        [height, width] each: their census distance in bits, and whether both have texture.
    """
    left_grey = semiglobal.brightness(left)
    right_grey = semiglobal.brightness(right)
    match_textured = sample_right(textured(right_grey).view(np.uint8), disparity) > 0
    distance = census_distance(left_grey, sample_right(right_grey, disparity))
    return distance, textured(left_grey) & match_textured


def textured(view: np.ndarray) -> np.ndarray:
    """Find where a grey view varies along its rows. Elsewhere, as in a blank sky, any match would pass."""
    slope = np.abs(cv2.Sobel(view, cv2.CV_32F, 1, 0, scale=1 / 8))  # That scale gives grey levels per pixel.
    return cv2.blur(slope, (TEXTURE_WINDOW_PX, TEXTURE_WINDOW_PX)) > MIN_SLOPE_GREY


def match_exposure(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """Give the left view the exposure and vignetting of the right one.

    Args:
        left: [height, width, 3] uint8.
        right: [height, width, 3] uint8.
        disparity: [height, width], an estimate in pixels.
        confidence: [height, width], of that estimate, from 0 to 1.

    Returns:
        `left`, minus its local mean difference from the right view.
    """
    height, width = disparity.shape
    rows = slice(min(EXPOSURE_ROW_STRIDE // 2, height - 1), None, EXPOSURE_ROW_STRIDE)
    in_view = disparity[rows] < np.arange(width, dtype=np.float32)
    weights = ((confidence[rows] + UNTRUSTED_WEIGHT) * in_view + OUT_OF_VIEW_WEIGHT).astype(np.float32)
    difference = cv2.subtract(left[rows], sample_right(right[rows], disparity[rows]), dtype=cv2.CV_32F)
    difference.clip(-MAX_EXPOSURE_DIFFERENCE_GREY, MAX_EXPOSURE_DIFFERENCE_GREY, out=difference)
    difference *= cv2.merge([weights] * 3)
    window = (EXPOSURE_WINDOW_PX, EXPOSURE_WINDOW_PX // EXPOSURE_ROW_STRIDE)
    local_mean = cv2.blur(difference, window)
    local_mean /= cv2.merge([cv2.blur(weights, window)] * 3)
    return cv2.subtract(left, cv2.resize(local_mean, (width, height)), dtype=cv2.CV_8U)
