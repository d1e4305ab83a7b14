"""Loading the model that a command's options name, on the device that they choose."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vection.core import paths
from vection.core.console import say
from vection.core.memory import keep_freed_pages
from vection.core.verdicts import repeat_verdicts
from vection.formats import video
from vection.runtime.kept_models import export_named
from vection.runtime.loading import load


@dataclass(frozen=True)
class ModelChoice:
    """The command-line options that say which model to load and how, as arguments for `vection.load`."""

    path: Path | None
    fast: bool
    max_side: int | None
    device: str
    threads: int | None

    def load(self, task: str | None = None, clip: Path | None = None) -> Any:
        """Load the chosen model, and print its name and the conclusions of its evaluation.

        Args:
            clip: the command's input, if it has only one. A model for a video is opened differently.
        """
        keep_freed_pages()  # `vection.load` does not call this, as it would change a user's whole program.
        # A video's pairs will run side by side, each on one thread. Opening it that way saves a second start.
        for_video = task in (None, "flow") and clip is not None and clip.suffix.lower() in video.SUFFIXES
        model = load(
            export_named(self.path) if self.path else None,
            task=task,
            fast=self.fast,
            max_side=self.max_side,
            device=self.device,
            threads=1 if for_video else self.threads,
        )
        if for_video:
            model.session = model.session.with_threads(self.threads)
        device = getattr(model, "device", "cpu")
        where = "" if device == "cpu" else f" on {device}"
        say(f"Using {self.path or 'the pretrained weights'} ({model.card['model']}, {model.task}){where}")
        repeat_verdicts(model.card)
        if self.path is None and paths.EXPORT.is_dir():
            say(f"For the model that you trained, add --model {paths.EXPORT}")
        return model
