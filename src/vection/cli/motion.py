"""The arguments and messages of `vection motion`."""

from pathlib import Path

from vection.cli.models import ModelChoice
from vection.core.console import VectionError, say
from vection.data.flow.datasets.clips import warn_of_gaps
from vection.formats.frame_names import Pairing
from vection.runtime.flow.frames import only_clip
from vection.runtime.flow.motion_files import write_motion_files
from vection.runtime.options import Selection


def write_motion(source: Path, output: str, choice: ModelChoice, chosen: Selection, pairing: Pairing) -> None:
    """Run `vection motion`: find what moves in the clip `source`, and write it to `output`.

    Args:
        source: a video, a stack or a folder of frames.
        output: an `.mp4` file or a folder, as typed, since a final `/` names a folder.
        choice: the model to load.
        chosen: which frames to use.
        pairing: how to read a folder's file names.
    """
    target = Path(output)
    suffix = "" if output.endswith("/") or target.is_dir() else target.suffix.lower()
    if suffix not in ("", ".mp4"):
        raise VectionError(f"{target} must end in .mp4, or in / to name a folder")
    clip = only_clip(source, pairing, "--pairing", keep_gaps=False)
    warn_of_gaps([clip], "--pairing sequence")
    write_motion_files(choice.load("flow", source), clip, chosen, target, as_video=suffix == ".mp4")
    say(f"Wrote {output}")
