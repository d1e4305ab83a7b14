"""The files that `vection predict` makes of a stereo or scene-flow result, given as its fields by name."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from vection.core.console import VectionError, say, warn
from vection.formats.disparity import MAX_KITTI, write_disparity
from vection.formats.flow import write_flow
from vection.formats.images import shrink, write_image
from vection.formats.marks import mark_result
from vection.formats.outputs import results
from vection.formats.ply import write_ply
from vection.metrics.flow.colour import flow_to_color, heat
from vection.metrics.sceneflow.pictures import disparity_pictures
from vection.runtime.options import Format

KINDS = ("disparity", "pictures", "valid", "depth", "points", "rectified", "flow", "moving", "poses")
"""What `--save` chooses from. The last three are scene flow's alone."""
CALIBRATED = ("depth", "points", "rectified", "poses")
_EXTRAS = {"valid": ".png", "moving": ".png", "depth": ".pfm", "points": ".ply", "rectified": ".png"}
_FIELDS = {"disparity": "disp_0", "disparity1": "disp_0", "disparity2": "disp_1", "flow": "flow"}
OPTIONAL = (
    *(f"{kind}/**/*{suffix}" for kind, suffix in (_EXTRAS | {"poses": ".txt"}).items()),
    *(
        f"{folder}/**/*.{end}"
        for folder in ("disp_0", "disp_1", "flow")
        for end in ("png", "pfm", "npy", "flo")
    ),
    *(f"pictures/{folder}/**/*.jpg" for folder in ("disp_0", "disp_1", "flow")),
)
"""What only some runs write."""
_JPEG_SIDE = 65_500  # The longest that libjpeg writes.


def chosen(save: tuple[str, ...], moves: bool) -> set[str]:
    """Point clouds are ten times the size of the rest, and so are written only when asked for."""
    known = KINDS if moves else KINDS[:-3]
    if unknown := [kind for kind in save if kind not in known]:
        remedy = ". That takes --sceneflow" if unknown[0] in KINDS else ""
        raise VectionError(f'--save takes {", ".join(known)}; not "{unknown[0]}"{remedy}')
    return set(save) or set(known) - {"points"}


def write_within(
    folder: Path, name: str, form: Format | None, result: dict[str, Any], kinds: set[str]
) -> None:
    """A subfolder for each kind of file, named as in a submission to KITTI."""
    fields = {place: result[field] for field, place in _FIELDS.items() if field in result}
    pictures = _pictures(fields) if "pictures" in kinds or form is Format.PNG else {}
    for place, values in fields.items():
        if ("flow" if place == "flow" else "disparity") in kinds:
            path = folder / place / f"{name}{(form or _unclipped(f'{place}/{name}', values)).suffix}"
            _write_field(path, pictures[place] if form is Format.PNG else values)
            mark_result(path)
        if "pictures" in kinds:
            write_image(folder / f"pictures/{place}/{name}.jpg", shrink(pictures[place], _JPEG_SIDE))
    for kind in kinds & _EXTRAS.keys() & result.keys():
        _write_extra(folder / kind / f"{name}{_EXTRAS[kind]}", kind, result)


def write_beside(
    target: Path,
    inputs: Collection[Path],
    form: Format | None,
    result: dict[str, Any],
    kinds: set[str],
    asked: bool,
) -> None:
    """Disparity in `target`; with calibration, or if `asked` for, the rest as `NAME.depth.pfm` and so on."""
    paths = {kind: target.with_suffix(f".{kind}{suffix}") for kind, suffix in _EXTRAS.items()}
    kinds = kinds & paths.keys() & result.keys() if asked or "depth" in result else set()
    values = disparity_pictures([result["disparity"]])[0] if form is Format.PNG else result["disparity"]
    with ExitStack() as stack:
        draft = stack.enter_context(results(target, inputs))
        _write_field(draft, values)
        mark_result(draft)
        for kind in kinds:
            _write_extra(stack.enter_context(results(paths[kind], inputs)), kind, result)
    if "depth" in kinds:
        say(f"{target} is disparity, in pixels. Depth, in metres, is {paths['depth']}")
    for stale in (path for kind, path in paths.items() if kind not in kinds and path.exists()):
        warn(f"{stale} is from an earlier run")


def video_frame(result: dict[str, Any]) -> np.ndarray:
    """Disparity, above any flow. The scales follow from the width alone, so that nothing flickers."""
    disparity = result["disparity1" if "flow" in result else "disparity"]
    width = disparity.shape[1]
    picture = heat(np.sqrt(disparity.clip(0) / width), 0.5)
    return np.vstack([picture, flow_to_color(result["flow"], width / 25)]) if "flow" in result else picture


def _pictures(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    drawn = disparity_pictures([values for values in fields.values() if values.ndim == 2])
    return dict(zip(fields, drawn + [flow_to_color(x) for x in fields.values() if x.ndim == 3], strict=True))


def _unclipped(name: str, values: np.ndarray) -> Format:
    """KITTI's format, unless that cannot hold the values."""
    low, high, wider = (0, MAX_KITTI, Format.PFM) if values.ndim == 2 else (-512, 511.98, Format.FLO)
    if not ((values < low) | (values > high)).any():
        return Format.KITTI
    say(f"{name} exceeds the {low} to {high:.0f} px of KITTI's PNG files, so it is written as {wider.suffix}")
    return wider


def _write_field(path: Path, values: np.ndarray) -> None:
    write = write_image if values.dtype == np.uint8 else write_disparity if values.ndim == 2 else write_flow
    write(path, values)


def _write_extra(path: Path, kind: str, result: dict[str, Any]) -> None:
    if kind == "points":
        _write_points(path, result)
    else:
        _write_field(path, result[kind] * np.uint8(255) if result[kind].dtype == bool else result[kind])


def _write_points(path: Path, result: dict[str, Any]) -> None:
    known = np.isfinite(result.get("motion", result["points"])).all(-1)
    vectors = {"points": ("x", "y", "z"), "image": ("red", "green", "blue"), "motion": ("vx", "vy", "vz")}
    columns: dict[str, np.ndarray] = {}
    for field in filter(result.__contains__, vectors):
        columns |= dict(zip(vectors[field], result[field][known].T, strict=True))
    masks = {mask: result[mask][known].view(np.uint8) for mask in ("valid", "moving") if mask in result}
    write_ply(path, columns | masks)
