"""What a run records between its steps: curves, validations, pictures and checkpoints."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from vection.checkpoints.archive import (
    Checkpoint,
    History,
    checkpoint_path,
    prune,
    read_checkpoint,
    write_checkpoint,
)
from vection.core.console import say
from vection.data.batches import Batches
from vection.data.manifest import Manifest
from vection.metrics.scoring import measure_all
from vection.metrics.tasks import PICTURES, headline
from vection.models.failures import diverged
from vection.models.loss import Terms
from vection.training.optimizer import learning_rate
from vection.training.progress import Progress
from vection.training.summaries import SummaryWriter, write_first_batch
from vection.training.trainer import Trainer, read_terms
from vection.training.validation import Validator

SHOWN_SAMPLES = 2
"""How many samples' predictions are drawn in TensorBoard."""
MAX_UNREAD_STEPS = 1000
"""Losses are read from the device at least this often, so that a diverged run always ends soon."""


class Recorder:
    """Writes a run's curves, validations, pictures and checkpoints to its work folder.

    In every method, `step` is the number of updates that have been made so far.
    """

    def __init__(
        self,
        trainer: Trainer,
        folder: Path,
        history: History,
        seen: np.ndarray,
        batches: Batches,
        validation: Manifest,
    ) -> None:
        self.trainer = trainer
        self.folder = folder
        self.batches = batches
        self.history = history
        self.seen = seen
        self.params = trainer.params
        self.validator = Validator(trainer, validation)
        self.summaries = SummaryWriter(folder / "logs", history)
        self._shown = (validation if len(validation) else batches.samples).spread(SHOWN_SAMPLES)
        self._progress = Progress(batches)
        self._clock = time.monotonic()
        self._thread = ThreadPoolExecutor(1)
        self._warming: Future[None] | None = None
        self._unread: dict[int, Terms] = {}
        self._lines: dict[int, list[dict[str, float]]] = {}
        settings = yaml.safe_dump(
            self.params.model_dump(mode="json"), sort_keys=False, default_flow_style=None
        )
        (folder / "logs/params.yaml").write_text(settings, "utf-8")

    def begin(self, step: int, from_weights: bool) -> None:
        """Record the start of a new run: its first batch and its first checkpoint.

        Args:
            from_weights: whether the run starts from trained weights. They are validated, as the result to
                beat.
        """
        if step < self.params.iterations:
            batch = self.batches.stacked(self.batches.positions(step))
            write_first_batch(
                self.folder / "logs",
                self.batches.ids(step),
                batch,
                PICTURES[self.params.task].draw_batch(batch),
            )
            say(f"The first batch is in work/{self.folder.name}/logs/first-batch.png and .csv")
            if from_weights:
                say("Scoring the starting weights")
                self.validate(step, remark="the start")
        self.save(step)
        self._clock = time.monotonic()

    def warm_up_validation(self) -> None:
        """Trace and warm up the validation graphs on a background thread, while training starts."""

        def warm_up() -> None:
            self.summaries.graph(self.validator.traced.graph)
            if len(self.validator.samples) and not self.history.validation:
                self.validator.warm_up()

        if not self._warming:
            # The first real validation will meet any error again, and report it.
            self._warming = self._thread.submit(warm_up)

    def close(self) -> None:
        """Wait for the background warm-up of validation to finish, and close TensorBoard's files."""
        self._thread.shutdown()
        self.summaries.close()

    def note(self, step: int, terms: Terms, waited: float) -> None:
        """Remember a step's loss terms, and the seconds that it `waited` for its batch.

        The terms stay on the device for now. Reading them would leave it idle until the next step is sent.
        """
        self._unread[step] = terms
        now = time.monotonic()
        self.history.seconds += now - self._clock
        self.history.waited += waited
        self._clock = now
        self._progress.tick(step, waited)
        if len(self._unread) >= MAX_UNREAD_STEPS:
            self._read_losses()

    def report(self, step: int) -> None:
        """Log the mean training loss since the previous report, and print a progress line."""
        self._read_losses()
        means = {str(name): mean for name, mean in pd.DataFrame(self.history.pending).mean().items()}
        point = {"step": step, **means, "learningRate": learning_rate(self.params, step - 1)}
        self.history.curves.append(point)
        self.history.pending.clear()
        self.summaries.point("train", point)
        self.summaries.memory(step)
        self._progress.report(step, point["loss"], self.history.seconds)

    def validate(self, step: int, remark: str = "best so far") -> bool:
        """Score the present weights on the validation samples, and log the figures.

        Args:
            remark: is printed beside the figures if they are the best so far.

        Returns:
            Whether this is the best step so far.
        """
        if not len(self.validator.samples):
            return False
        self._load_validator(self._finite_weights(step))
        history = self.history
        figures, losses = self.validator.figures(step)
        self._lines[step] = self.validator.lines
        name = headline(self.params.task, figures)
        if name is None:
            return False
        history.validation.append({"step": step, "error": figures[name]} | figures | losses)
        self.summaries.point("validation", history.validation[-1])
        improved = history.best is None or figures[name] < history.best[1]
        if improved:
            history.best = (step, figures[name])
        listed = "  ".join(f"{key} {value:.4g}" for key, value in figures.items())
        suffix = f"  ({remark})" if improved else ""
        say(f"validation at step {step}: {listed}{suffix}")
        return improved

    def lines(self, step: int) -> list[dict[str, float]]:
        """Return each validation sample's figures at a saved step.

        If this process did not validate that step, as after resuming, its checkpoint is scored now.
        """
        if step not in self._lines:
            saved = read_checkpoint(checkpoint_path(self.folder / "checkpoints", step))
            self._load_validator(saved.weights)
            self._lines[step] = measure_all(self.validator.samples, self.validator.predict)
        return self._lines[step]

    def draw(self, step: int) -> None:
        """Log pictures of a few predictions, and of the latest batch, to TensorBoard."""
        self._load_validator(self._finite_weights(step))
        pictures = PICTURES[self.params.task]
        for index, sample in enumerate(map(self._shown.load, range(len(self._shown)))):
            self.summaries.pictures(
                step, f"sample{index}", pictures.draw(sample, self.validator.predict(sample))
            )
        batch = pictures.draw_batch(self.batches.stacked(self.batches.positions(step - 1)))
        self.summaries.pictures(step, "train", {"batch": batch}, max_side=1536)

    def save(self, step: int) -> None:
        """Save a checkpoint of this training step, and delete old ones as `runtime.keepSnapshots` says."""
        weights = self._finite_weights(step)
        trainer = self.trainer
        settings = self.params.model_dump(mode="json")
        options = trainer.model.options.model_dump(mode="json")
        checkpoint = Checkpoint(
            step,
            settings,
            self.history,
            weights,
            trainer.state(),
            self.seen,
            options,
            trainer.devices.precision,
            mean_weights=trainer.mean_weights,
        )
        write_checkpoint(checkpoint_path(self.folder / "checkpoints", step), checkpoint)
        prune(self.folder / "checkpoints", self.params.runtime.keep_snapshots, self.history)

    def _load_validator(self, weights: dict[str, np.ndarray]) -> None:
        """Load `weights` into the copy of the model that validates, after its background warm-up ends."""
        wait([self._warming] if self._warming else [])
        self.validator.model.set_weights(list(weights.values()))

    def _read_losses(self) -> None:
        """Fetch the latest steps' losses from the device, and stop training if one is not finite."""
        for step, terms in zip(self._unread, read_terms(list(self._unread.values())), strict=True):
            if not math.isfinite(terms["loss"]):
                raise diverged("the loss is", step)
            self.history.pending.append(terms)
        self._unread.clear()

    def _finite_weights(self, step: int) -> dict[str, np.ndarray]:
        """Return the model's weights, and stop the run if any is not finite.

        Checking the loss is not enough, since the update after a finite loss can still overflow.
        """
        self._read_losses()
        weights = self.trainer.weights()
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise diverged("the weights are", step)
        return weights
