"""`vection predict` with a flow model."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Result:
    """
    Attributes:
        values: the flow, or its picture.
        extras: grey pictures to write beside it, by the ends of their names.
        similarity: of the pair's frames, by which cuts are found.
    """

    pair: Pair
    values: np.ndarray
    extras: dict[str, np.ndarray]
    similarity: float | None

    def write(self, path: Path, beside: dict[str, Path]) -> None:
        (write_image if self.values.dtype == np.uint8 else flow_files.write_flow)(path, self.values)
        mark_result(path)
        for end, image in self.extras.items():
            write_image(beside[end], image)
            mark_result(beside[end])


@dataclass(frozen=True)
class Finisher:
    """Makes a pair's result from its flow.

    Attributes:
        scale: the speed of full colour, in pixels; or None, for each picture's own.
        quick: whether to colour at the working size and enlarge that, which a video's encoding hides.
    """

    form: Format
    scale: float | None
    side_by_side: bool
    mask: bool
    confidence: bool
    quick: bool

    def __call__(self, pair: Pair, step: Step) -> Result:
        untrusted = round_trip(step.flow, step.backward())[1] <= 0.5 if self.mask else None
        values = self._picture(step, untrusted) if self.form is Format.PNG else step.flow
        extras = {} if untrusted is None else {MASK: untrusted * np.uint8(255)}
        extras |= {CONFIDENCE: cv2.convertScaleAbs(step.confidence, alpha=255)} if self.confidence else {}
        return Result(pair, values, extras, None if len(pair.clip.frames) == 2 else step.similarity())

    def _picture(self, step: Step, untrusted: np.ndarray | None) -> np.ndarray:
        colours = flow_to_color(step.coarse_flow() if self.quick else step.flow, self.scale)
        colours = cv2.resize(colours, step.frame.shape[1::-1])
        if untrusted is not None:
            colours[untrusted] = 0
        return np.hstack([step.frame, colours]) if self.side_by_side else colours


def predict(model: Model, inputs: list[Path], output: str, options: PredictOptions) -> None:
    options.refuse(("calibration", "focal", "baseline"), "needs --stereo, --sceneflow or a scene-flow model")
    pairs, target = find_pairs(inputs, options), Path(output)
    for _, clip in pairs.clips:  # Refuse what is too large before it is decoded.
        for image in [] if clip.is_video else clip.frames or [clip.path]:
            model.working_size(*image_size(image))
    suffix = "" if output.endswith("/") or target.is_dir() else target.suffix.lower()
    form = _format(target, suffix, pairs, options)
    if unknown := set(options.save) - {"flow", "confidence"}:
        raise VectionError(f"with a flow model, --save takes flow and confidence, not {min(unknown)}")
    if (confidence := "confidence" in options.save) and suffix == ".mp4":
        raise VectionError("--save confidence writes a file for each pair. Name a folder, not a video.")
    sources = [model.path, *_sources(inputs), *pairs.listed_files]
    outputs.refuse_overwriting([target], sources)
    scale = options.max_flow
    if form is not Format.PNG:
        options.refuse(("side_by_side", "max_flow"), "needs colours: a .png or .mp4 file, or --format png")
    elif scale is None and pairs.count != 1:
        scale = _one_scale(model, pairs)

    results = _results(
        model, pairs, Finisher(form, scale, options.side_by_side, options.mask, confidence, suffix == ".mp4")
    )
    if suffix == ".mp4":
        with outputs.results(target, sources) as draft:
            write_timed_video(draft, ((r.pair.time, r.values) for r in results), pairs.rate, quick=True)
            mark_result(draft)
    elif suffix:
        _write_file(target, sources, *results)
    else:
        with outputs.results(
            target, sources, series=len(inputs) == 1, extras=[f"**/*{end}" for end in EXTRAS]
        ) as draft:
            for result in results:
                path = draft / (result.pair.name + form.suffix)
                if path.exists():
                    raise VectionError(
                        f"two pairs would both be written to {path.name}. Give their frames distinct names."
                    )
                result.write(path, {end: draft / (result.pair.name + end) for end in EXTRAS})


def _sources(inputs: list[Path]) -> list[Path]:
    """The files given, and all footage in a folder given, whether or not it is part of a pair."""
    below = (
        path for top in inputs if top.is_dir() for folder in walk(top) for path in files(folder, SUFFIXES)
    )
    return [*inputs, *(path for path in below if not is_result(path))]


def _write_file(target: Path, sources: list[Path], result: Result) -> None:
    with ExitStack() as stack:
        draft, beside = stack.enter_context(outputs.results(target, sources)), {}
        for end, option in ((MASK, "--mask"), (CONFIDENCE, "--save confidence")):
            if end in result.extras:
                beside[end] = stack.enter_context(outputs.results(target.with_suffix(end), sources))
            elif is_result(target.with_suffix(end)):
                warn(f"{target.with_suffix(end)} is from an earlier run. Remove it, or add {option}.")
        result.write(draft, beside)


def _format(target: Path, suffix: str, pairs: Pairs, options: PredictOptions) -> Format:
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


def _one_scale(model: Model, pairs: Pairs) -> float:
    """Scaling each frame alone would make the colours flicker. A cut between shots must not decide it."""
    scales = list(pairs.through(model, lambda _, step: colour_scale(step.coarse_flow()), SCALE_PAIRS))
    scale = float(np.percentile(scales, 80, method="lower"))
    say(f"Full colour is {scale:.1f} px per frame (--max-flow)")
    return scale


def _results(model: Model, pairs: Pairs, finish: Finisher) -> Iterator[Result]:
    """Each pair's result. A pair that spans a cut gets one too, so that a video's stay in step with it."""
    clips = [clip for _, clip in pairs.clips]
    counted_ahead = not any(clip.is_video for clip in clips)
    if counted_ahead:
        say(f"Read as {describe(clips, pairs.count)}")
    done, cuts = 0, Cuts()
    for result in track(
        pairs.through(model, finish, both_ways=finish.mask), "Predicting", pairs.count or None
    ):
        yield result
        done += 1
        if result.similarity is not None:
            cuts.add(result.pair.clip, result.pair.clip.frame_name(result.pair.place), result.similarity)
    if not counted_ahead:
        say(f"Read as {describe(clips, done)}")
    cuts.warn()
