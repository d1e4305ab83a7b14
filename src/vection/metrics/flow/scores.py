"""Scoring flow: errors against truth, as the benchmarks define them, and proxies that need no truth."""

import cv2
import numpy as np

from vection.core.tasks import TAUGHT, Arrays, Figures, Predict
from vection.geometry.image.warping import pixels, round_trip, sample_at, speed

HEADLINES: tuple[str, ...] = ("epe", "teacherEpe", "mismatch")
PROXIES = ["teacherEpe", "mismatch", "forwardBackward", "visible"]
SPEEDS = {"under10": (0, 10), "from10to40": (10, 40), "over40": (40, np.inf)}
"""Sintel's bands of true speed, in pixels."""

# KITTI counts an estimate as an outlier if its error exceeds both of these.
OUTLIER_PX = 3
OUTLIER_FRACTION = 0.05  # Of the true value's magnitude.

_WINDOW_SIGMA_PX = 2  # The size of the neighbourhood in which two frames' details are compared.
_NOISE_ENERGY = 8  # In squared grey levels. Fainter details are noise, so any two of them count as similar.
_OVERLAP_SIGMA_PX = 1.5  # Smooths the count of vectors that end in a pixel, which rounding makes uneven.


def outliers(error: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Mark KITTI's outliers: errors of over 3 px and over 5% of the true magnitude `size`, and NaNs."""
    return ~((error <= OUTLIER_PX) | (error <= OUTLIER_FRACTION * size))


def percent(part: float, whole: float) -> float:
    """Return `part` as a percentage of `whole`, or NaN if `whole` is 0."""
    return 100 * part / whole if whole else np.nan


def known_mean(values: np.ndarray) -> float:
    """Average the values that are not NaN. The result is NaN if there are none."""
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def compare(flow: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Score one image's flow against its truth, on the pixels where the truth is known.

    A hole (NaN) in `flow` counts as an outlier, with the end-point error of zero flow.

    Returns:
        `epe`, the mean end-point error; `fl`, the percentage of outliers; and the sums that `pool` needs.
    """
    valid = ~np.isnan(truth[..., 0])
    flow = flow[valid].astype(np.float64)
    truth = truth[valid].astype(np.float64)
    size = speed(truth)
    error = speed(flow - truth)
    wrong = outliers(error, size)
    holes = np.isnan(error)
    error = np.where(holes, size, error)
    line = {"epe": error.mean() if error.size else np.nan, "fl": percent(wrong.sum(), wrong.size)}
    line |= {"pixels": wrong.size, "outliers": wrong.sum(), "holes": holes.sum()}
    for name, (low, high) in SPEEDS.items():
        within = error[(size >= low) & (size < high)]
        line |= {f"{name}Error": within.sum(), f"{name}Pixels": within.size}
    return line


def pool(columns: Arrays) -> dict[str, float | dict[str, float]]:
    """Combine many images' flow errors, as `compare` gives them, into figures for the whole dataset.

    `epe` is the mean of the images' means. `fl` and `epeBySpeed` count every pixel of every image equally.
    """

    def total(name: str) -> float:
        return float(np.nansum(columns[name]))

    by_speed = {name: percent(total(f"{name}Error"), total(f"{name}Pixels")) / 100 for name in SPEEDS}
    epe = known_mean(columns["epe"])
    return {"epe": epe, "fl": percent(total("outliers"), total("pixels")), "epeBySpeed": by_speed}


def verify(frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check each flow vector against two RGB frames, without any truth.

    Returns:
        Its similarity and its visibility, each [height, width] and from 0 to 1. The similarity is that of
        the fine details at the vector's two ends, whatever their brightness; unrelated ones give 0. The
        visibility is 0 for a vector that ends outside the frame, and 1/2 where two surfaces end in one
        place, since only one of them can be seen there.
    """
    first, second = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) for frame in (frame1, frame2))
    height, width = first.shape
    start = pixels(height, width)
    end = np.nan_to_num(flow + start, nan=-1)
    clipped_end = end.clip(0, np.array([width - 1, height - 1], np.float32))
    inside = (np.abs(end - clipped_end) <= 0.5).all(-1)
    return _similarity(first, sample_at(second, clipped_end - start)), _visibility(clipped_end, inside)


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare the fine details of two aligned grey images around each pixel: 1 is equal, and 0 unrelated."""

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (0, 0), _WINDOW_SIGMA_PX)

    details1 = first - local_mean(first)
    details2 = second - local_mean(second)
    distance = local_mean((details1 - details2) ** 2) / (
        local_mean(details1**2 + details2**2) + _NOISE_ENERGY
    )
    return np.maximum(1 - distance, 0)


def _visibility(end: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Estimate visibility from flow: 1 / n where n vectors end in one place, and 0 outside the frame."""
    targets = end.round().astype(int) @ (1, inside.shape[1])
    arrivals = np.bincount(targets[inside], minlength=inside.size).reshape(inside.shape).astype(np.float32)
    smoothed = cv2.GaussianBlur(arrivals, (0, 0), _OVERLAP_SIGMA_PX)
    return inside / np.maximum(smoothed.ravel()[targets], 1)


def mismatch(
    frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray, mask: np.ndarray | None = None
) -> float:
    """Score flow without ground truth, as the percentage of pixels that it fails to match in `frame2`.

    Every pixel where `mask` is true counts, whatever its flow, so a flow cannot gain by hiding pixels. One
    that is sent out of the frame, or has no vector, is not found. If several are sent to one place, they
    count as one found pixel between them.
    """
    similarity, visibility = verify(frame1, frame2, flow)
    missed = 1 - similarity * visibility
    return 100 * known_mean(missed if mask is None else missed[mask])


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    """Score one sample's predicted flow against its ground truth, or else by measures that need none.

    Two of those measures need the backward flow, for which `predict` is called with the frames swapped.
    """
    flow = prediction["flow"]
    if "flow" in sample:
        return compare(flow, sample["flow"])
    backward = predict({"frame1": sample["frame2"], "frame2": sample["frame1"]})
    wanted = sample.get("mask", ...)
    line = {}
    if TAUGHT + "flow" in sample:
        line["teacherEpe"] = known_mean(speed(flow - sample[TAUGHT + "flow"])[wanted])
    line["mismatch"] = mismatch(sample["frame1"], sample["frame2"], flow, sample.get("mask"))
    # The flow itself decides which pixels count in these two figures, so they must not be used to rank it.
    miss, agreement = round_trip(flow, backward["flow"])
    line["forwardBackward"] = known_mean(miss[wanted])
    line["visible"] = 100 * known_mean(agreement[wanted] > 0.5)
    return line


def summarise(columns: Arrays) -> Figures:
    """Combine many samples' flow scores into overall errors, and means of the measures that need no truth."""
    figures: Figures = pool(columns) if "epe" in columns else {}
    return figures | {name: known_mean(columns[name]) for name in PROXIES if name in columns}
