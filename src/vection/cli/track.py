"""The arguments and messages of `vection track`."""

from pathlib import Path

from vection.cli.models import ModelChoice
from vection.core.console import VectionError, say
from vection.formats.files import require
from vection.formats.frame_names import Pairing
from vection.formats.images import read_image
from vection.formats.outputs import refuse_overwriting
from vection.runtime.flow.track import DEFAULT_CORNERS, Seeds, given_points, track_file, typed_numbers
from vection.runtime.options import Selection


def track_points(
    source: Path,
    output: Path,
    choice: ModelChoice,
    table: Path | None,
    typed: list[str],
    box: str | None,
    mask: Path | None,
    corners: int | None,
    chosen: Selection,
    pairing: Pairing,
) -> None:
    """Run `vection track`: follow points through the clip `source`, and write them to `output`.

    Args:
        source: a video, a stack or a folder of frames.
        output: a `.csv` or `.mp4` file.
        choice: the model to load.
        table: the file given as `--points`.
        typed: the text of each `--point`.
        box: the text of `--box`.
        mask: the image given as `--mask`.
        corners: how many corners to keep in view, if no points are given.
        chosen: which frames to use.
        pairing: how to read a folder's file names.
    """
    given = table or typed or box or mask
    if corners and given:
        raise VectionError("--corners finds the points itself, so it cannot go with points, a box or a mask")
    refuse_overwriting([output], [require(source), *filter(None, [table, mask])])
    seeds = Seeds(
        points=given_points(table, typed, chosen),
        box=typed_numbers("--box", "X,Y,WIDTH,HEIGHT", box) if box else None,
        mask=read_image(mask) if mask else None,
        corners=0 if given else corners or DEFAULT_CORNERS,
    )
    track_file(choice.load("flow", source), source, output, seeds, chosen, pairing)
    say(f"Wrote {output}")
