"""`vection track`: read the points, load the model, and hand over."""

from pathlib import Path

from vection.cli.models import ModelChoice
from vection.core.console import VectionError, say
from vection.formats.files import require
from vection.formats.frame_names import Pairing
from vection.formats.images import read_image
from vection.formats.outputs import refuse_overwriting
from vection.runtime.flow.track import CORNERS, Seeds, given_points, track_file, typed_numbers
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
    given = table or typed or box or mask
    if corners and given:
        raise VectionError("--corners finds the points itself, so it cannot go with points, a box or a mask")
    refuse_overwriting([output], [require(source), *filter(None, [table, mask])])
    seeds = Seeds(
        given_points(table, typed, chosen),
        typed_numbers("--box", "X,Y,WIDTH,HEIGHT", box) if box else None,
        read_image(mask) if mask else None,
        0 if given else corners or CORNERS,
    )
    track_file(choice.load("flow", source), source, output, seeds, chosen, pairing)
    say(f"Wrote {output}")
