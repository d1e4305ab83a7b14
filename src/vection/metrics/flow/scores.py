"""Errors against truth, by the benchmarks' definitions; and proxies that need no truth."""

import cv2
import numpy as np

from vection.core.tasks import TAUGHT, Arrays, Figures, Predict
from vection.geometry.image.warping import pixels, round_trip, sample_at, speed

HEADLINES: tuple[str, ...] = ("epe", "teacherEpe", "mismatch")
PROXIES = ["teacherEpe", "mismatch", "forwardBackward", "visible"]
SPEEDS = {"under10": (0, 10), "from10to40": (10, 40), "over40": (40, np.inf)}
_WINDOW = 2  # Pixels: the sigma of the neighbourhood in which details are compared.
_FLAT = 8  # Square grey levels. Details fainter than this are noise, and any two are alike.


def outliers(error: np.ndarray, size: np.ndarray) -> np.ndarray:
    """KITTI's rule: off by over 3 px and over 5% of the true `size`. A hole (NaN) is an outlier."""
    return ~((error <= 3) | (error <= 0.05 * size))


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else np.nan


def known_mean(values: np.ndarray) -> float:
    """The mean of the values that are not NaN; NaN if there is none."""
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def compare(flow: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """One image's `epe` and `fl`, and the counts that pool over images.

    A hole in `flow` is an outlier, and its end-point error is that of zero flow.
    """
    valid = ~np.isnan(truth[..., 0])
    flow, truth = flow[valid].astype(np.float64), truth[valid].astype(np.float64)
    size, error = speed(truth), speed(flow - truth)
    wrong, holes = outliers(error, size), np.isnan(error)
    error = np.where(holes, size, error)
    line = {"epe": error.mean() if error.size else np.nan, "fl": percent(wrong.sum(), wrong.size)}
    line |= {"pixels": wrong.size, "outliers": wrong.sum(), "holes": holes.sum()}
    for name, (low, high) in SPEEDS.items():
        within = error[(size >= low) & (size < high)]
        line |= {f"{name}Error": within.sum(), f"{name}Pixels": within.size}
    return line


def pool(columns: Arrays) -> dict[str, float | dict[str, float]]:
    """`epe` is the mean of the images' means; `fl` and `epeBySpeed` pool all pixels."""

    def total(name: str) -> float:
        return float(np.nansum(columns[name]))

    by_speed = {name: percent(total(f"{name}Error"), total(f"{name}Pixels")) / 100 for name in SPEEDS}
    epe = known_mean(columns["epe"])
    return {"epe": epe, "fl": percent(total("outliers"), total("pixels")), "epeBySpeed": by_speed}


def verify(frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What two RGB frames say of each vector.

    Returns:
        [height, width] each, 0 to 1. How alike the details at its two ends are, whatever their brightness;
        unrelated ones give 0. And its share of the place where it ends: 0 outside the frame, and 1/2 where
        two surfaces end in one place, since only one of them can be seen there.
    """

    def around(values: np.ndarray, sigma: float = _WINDOW) -> np.ndarray:
        return cv2.GaussianBlur(values, (0, 0), sigma)

    first, second = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) for frame in (frame1, frame2))
    height, width = first.shape
    start = pixels(height, width)
    end = np.nan_to_num(flow + start, nan=-1)
    nearest = end.clip(0, np.array([width - 1, height - 1], np.float32))
    inside = (np.abs(end - nearest) <= 0.5).all(-1)
    here, there = (grey - around(grey) for grey in (first, sample_at(second, nearest - start)))
    unlike = around((here - there) ** 2) / (around(here**2 + there**2) + _FLAT)

    places = nearest.round().astype(int) @ (1, width)
    claims = np.bincount(places[inside], minlength=first.size).reshape(first.shape).astype(np.float32)
    return np.maximum(1 - unlike, 0), inside / np.maximum(around(claims, 1.5).ravel()[places], 1)


def mismatch(
    frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray, mask: np.ndarray | None = None
) -> float:
    """The percentage of the first frame that `flow` does not find in the second.

    The pixels are all those that `mask` leaves, whatever the flow. One that is sent out of the frame, or
    has no vector, counts as not found; and a place that several claim is found only once.
    """
    likeness, share = verify(frame1, frame2, flow)
    missed = 1 - likeness * share
    return 100 * known_mean(missed if mask is None else missed[mask])


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    if "flow" in sample:
        return compare(prediction["flow"], sample["flow"])
    backward = predict({"frame1": sample["frame2"], "frame2": sample["frame1"]})
    flow, line = prediction["flow"], {}
    if TAUGHT + "flow" in sample:
        line["teacherEpe"] = known_mean(speed(flow - sample[TAUGHT + "flow"])[sample.get("mask", ...)])
    line["mismatch"] = mismatch(sample["frame1"], sample["frame2"], flow, sample.get("mask"))
    # The flow chooses the pixels of these two, so they must not rank it.
    (miss, agreement), wanted = round_trip(flow, backward["flow"]), sample.get("mask", ...)
    return line | {
        "forwardBackward": known_mean(miss[wanted]),
        "visible": 100 * known_mean(agreement[wanted] > 0.5),
    }


def summarise(columns: Arrays) -> Figures:
    figures: Figures = pool(columns) if "epe" in columns else {}
    return figures | {name: known_mean(columns[name]) for name in PROXIES if name in columns}
