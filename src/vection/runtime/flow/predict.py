"""`vection predict` with a flow model: writing flow files, colour pictures or a video."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError, say, track, warn
from vection.data.flow.cuts import Cuts
from vection.data.flow.datasets.clips import SUFFIXES, describe
from vection.formats import flow as flow_files
from vection.formats import outputs
from vection.formats.files import files, walk
from vection.formats.images import image_size, write_image
from vection.formats.marks import CONFIDENCE, EXTRAS, MASK, is_result, mark_result
from vection.formats.video import write_timed_video
from vection.geometry.image.warping import round_trip
from vection.metrics.flow.colour import colour_scale, flow_to_color
from vection.runtime.flow.pairs import Pair, Pairs, find_pairs
from vection.runtime.flow.streaming import Step
from vection.runtime.model import Model
from vection.runtime.options import Format, PredictOptions

SCALE_PAIRS = 6
"""How many pairs, spread over a clip, decide its colour scale."""
_SCALE_PERCENTILE = 80
"""Of those pairs' own scales. It is below the largest, so that one cut between shots cannot decide it."""
_MAX_KEPT_PIXELS = 2**20
"""Those pairs' flow is kept for their own results, if a frame has at most this many pixels. That takes up to
150 MB, and spares a short clip much of its time."""
_MIN_CONSISTENCY = 0.5
"""`--mask` marks a pixel whose forward and backward flow agree no better than this, from 0 to 1."""


@dataclass(frozen=True)
class Result:
    """What `vection predict` writes for one pair of frames: its flow, and any extra pictures.

    Attributes:
        values: the [height, width, 2] flow, or its RGB picture.
        extras: grey pictures to write beside it, by the endings of their names.
        similarity: how well the pair's frames match, by which cuts are found. None for a lone pair.
    """

    pair: Pair
    values: np.ndarray
    extras: dict[str, np.ndarray]
    similarity: float | None

    def write(self, path: Path, beside: dict[str, Path]) -> None:
        """Write the flow or its picture to `path`, and each extra picture to its path in `beside`."""
        if self.values.dtype == np.uint8:
            write_image(path, self.values)
        else:
            flow_files.write_flow(path, self.values)
        mark_result(path)
        for ending, image in self.extras.items():
            write_image(beside[ending], image)
            mark_result(beside[ending])


@dataclass(frozen=True)
class Finisher:
    """Turns a pair's flow into the result that the user asked for.

    Attributes:
        form: the format of the result. `png` means a colour picture.
        scale: the speed that gets full colour, in pixels a frame. With None, each picture has its own.
        side_by_side: whether a picture has the frame on its left.
        mask: whether to mark the pixels whose flow the backward flow does not confirm.
        confidence: whether to add a picture of the confidence.
        quick: whether to colour at the working size and enlarge that, which a video's encoding hides.
    """

    form: Format
    scale: float | None
    side_by_side: bool
    mask: bool
    confidence: bool
    quick: bool

    def __call__(self, pair: Pair, step: Step) -> Result:
        """Turn the network's output for a pair of frames into the flow or pictures that are to be written."""
        extras = {}
        untrusted = None
        if self.mask:
            _, consistency = round_trip(step.flow, step.backward())
            untrusted = consistency <= _MIN_CONSISTENCY
            extras[MASK] = untrusted * np.uint8(255)
        if self.confidence:
            extras[CONFIDENCE] = cv2.convertScaleAbs(step.confidence, alpha=255)
        values = self._picture(step, untrusted) if self.form is Format.PNG else step.flow
        is_lone_pair = len(pair.clip.frames) == 2
        return Result(pair, values, extras, None if is_lone_pair else step.similarity())

    def _picture(self, step: Step, untrusted: np.ndarray | None) -> np.ndarray:
        """Draw the flow in colour at the frame's size, with the `untrusted` pixels in black."""
        colours = flow_to_color(step.coarse_flow() if self.quick else step.flow, self.scale)
        colours = cv2.resize(colours, step.frame.shape[1::-1])
        if untrusted is not None:
            colours[untrusted] = 0
        return np.hstack([step.frame, colours]) if self.side_by_side else colours


def predict(model: Model, inputs: list[Path], output: str, options: PredictOptions) -> None:
    """Predict the flow of every pair in the inputs, and write it to `output`.

    Args:
        output: an `.mp4` video, a file for a single pair, or a folder. A last `/` always means a folder.
    """
    options.refuse(("calibration", "focal", "baseline"), "needs --stereo, --sceneflow or a scene-flow model")
    pairs = find_pairs(inputs, options)
    _refuse_oversized_frames(model, pairs)
    target = Path(output)
    suffix = "" if output.endswith("/") or target.is_dir() else target.suffix.lower()
    is_video = suffix == ".mp4"
    form = _format(target, suffix, pairs, options)
    confidence = _wants_confidence(options, is_video)
    sources = [model.path, *_sources(inputs), *pairs.listed_files]
    outputs.refuse_overwriting([target], sources)
    scale = options.max_flow
    known: dict[Fraction, Step] = {}
    if form is not Format.PNG:
        options.refuse(("side_by_side", "max_flow"), "needs colours: a .png or .mp4 file, or --format png")
    elif scale is None and pairs.count != 1:
        scale, known = _one_scale(model, pairs)

    finish = Finisher(form, scale, options.side_by_side, options.mask, confidence, quick=is_video)
    results = _results(model, pairs, finish, known)
    if is_video:
        with outputs.results(target, sources) as draft:
            timed = ((result.pair.time, result.values) for result in results)
            write_timed_video(draft, timed, pairs.rate, quick=True)
            mark_result(draft)
    elif suffix:
        _write_file(target, sources, *results)
    else:
        extras = [f"**/*{ending}" for ending in EXTRAS]
        with outputs.results(target, sources, series=len(inputs) == 1, extras=extras) as draft:
            _write_folder(draft, results, form)


def _refuse_oversized_frames(model: Model, pairs: Pairs) -> None:
    """Raise the model's error for any image that is too large for it, before the image is decoded."""
    for _, clip in pairs.clips:
        if not clip.is_video:
            for image in clip.frames or [clip.path]:
                model.working_size(*image_size(image))


def _wants_confidence(options: PredictOptions, is_video: bool) -> bool:
    """Check the names given to `--save`, and tell whether `confidence` is among them."""
    unknown = set(options.save) - {"flow", "confidence"}
    if unknown:
        raise VectionError(f"with a flow model, --save takes flow and confidence, not {min(unknown)}")
    if "confidence" in options.save and is_video:
        raise VectionError("--save confidence writes a file for each pair. Name a folder, not a video.")
    return "confidence" in options.save


def _sources(inputs: list[Path]) -> list[Path]:
    """List the files that no result may replace: the inputs, and all footage in a folder among them."""
    folders = (folder for top in inputs if top.is_dir() for folder in walk(top))
    footage = (path for folder in folders for path in files(folder, SUFFIXES))
    return [*inputs, *(path for path in footage if not is_result(path))]


def _write_folder(folder: Path, results: Iterator[Result], form: Format) -> None:
    """Write each result into a new folder, under its pair's name."""
    for result in results:
        path = folder / (result.pair.name + form.suffix)
        if path.exists():
            raise VectionError(
                f"two pairs would both be written to {path.name}. Give their frames distinct names."
            )
        result.write(path, {ending: folder / (result.pair.name + ending) for ending in EXTRAS})


def _write_file(target: Path, sources: list[Path], result: Result) -> None:
    """Write a single pair's result to `target`, and any extra pictures beside it."""
    with ExitStack() as stack:
        draft = stack.enter_context(outputs.results(target, sources))
        beside = {}
        for ending, option in ((MASK, "--mask"), (CONFIDENCE, "--save confidence")):
            extra = target.with_suffix(ending)
            if ending in result.extras:
                beside[ending] = stack.enter_context(outputs.results(extra, sources))
            elif is_result(extra):
                warn(f"{extra} is from an earlier run. Remove it, or add {option}.")
        result.write(draft, beside)


def _format(target: Path, suffix: str, pairs: Pairs, options: PredictOptions) -> Format:
    """Decide the results' format from the output's name and `--format`, and refuse what cannot work.

    Args:
        suffix: the output's extension in lower case, or nothing for a folder.
    """
    if not suffix:
        return options.format or pairs.format
    if suffix not in (*flow_files.SUFFIXES, ".mp4"):
        raise VectionError(f"{target} must end in .flo, .pfm, .npy, .png or .mp4; or in / to name a folder")
    if suffix == ".mp4":
        options.refuse(("format",), "does not apply to a video")
        return Format.PNG
    if options.format and options.format.suffix != suffix:
        raise VectionError(f"--format {options.format} writes {options.format.suffix} files, not {target}")
    if len(list(islice(pairs.every(1), 2))) > 1:
        raise VectionError(f"{target} holds one pair, and the input has more. Name a folder or an .mp4 file.")
    return options.format or Format(suffix[1:])


def _one_scale(model: Model, pairs: Pairs) -> tuple[float, dict[Fraction, Step]]:
    """Choose one colour scale for all pairs, in pixels a frame, so that the colours do not flicker.

    Returns:
        The scale, and the steps that were run for it and kept, by their pair's `time`.
    """
    scales = []
    known = {}
    for time, step in pairs.through(model, lambda pair, step: (pair.time, step), SCALE_PAIRS):
        scales.append(colour_scale(step.coarse_flow()))
        if step.frame[..., 0].size <= _MAX_KEPT_PIXELS:
            known[time] = step
    scale = float(np.percentile(scales, _SCALE_PERCENTILE, method="lower"))
    say(f"Full colour is {scale:.1f} px per frame (--max-flow)")
    return scale, known


def _results(model: Model, pairs: Pairs, finish: Finisher, known: dict[Fraction, Step]) -> Iterator[Result]:
    """Yield each pair's result, show progress, and at the end warn of any cuts between shots.

    A pair that spans a cut gets a result too, so that a video of results stays in step with its source.
    `known` is as for `Pairs.through`.
    """
    clips = [clip for _, clip in pairs.clips]
    # A video's header may be wrong about its length, so its pairs are counted as they are read.
    counted_ahead = not any(clip.is_video for clip in clips)
    if counted_ahead:
        say(f"Read as {describe(clips, pairs.count)}")
    done = 0
    cuts = Cuts()
    results = pairs.through(model, finish, both_ways=finish.mask, known=known)
    for result in track(results, "Predicting", pairs.count or None):
        yield result
        done += 1
        if result.similarity is not None:
            cuts.add(result.pair.clip, result.pair.clip.frame_name(result.pair.place), result.similarity)
    if not counted_ahead:
        say(f"Read as {describe(clips, done)}")
    cuts.warn()
