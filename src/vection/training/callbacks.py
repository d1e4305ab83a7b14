"""Everything that happens between steps: printing, validating, drawing and saving."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from vection import paths, tasks
from vection.console import say
from vection.datasets.manifest import Manifest
from vection.formats.files import atomically, fresh_folder, write_json, write_table
from vection.runs.checkpoints import (
    Checkpoint,
    History,
    prune,
    read_checkpoint,
    snapshot_path,
    write_checkpoint,
)
from vection.scoring import NotFiniteError, checked, scalars, score
from vection.tasks import Predict
from vection.training.failures import diverged
from vection.training.input_pipeline import InputPipeline
from vection.training.loss import Batch
from vection.training.models import build_model, graph_predictor, trace
from vection.training.optimizer import learning_rate
from vection.training.progress import Progress
from vection.training.summaries import SummaryWriter, write_first_batch
from vection.training.trainer import Trainer
from vection.training.validating import ValidationLoss

PICTURES = 2


class Callbacks:
    def __init__(
        self,
        trainer: Trainer,
        folder: Path,
        history: History,
        seen: np.ndarray,
        batches: InputPipeline,
        validation: Manifest,
        start_weights: dict[str, np.ndarray],
    ) -> None:
        self.trainer, self.folder, self.history, self.seen = trainer, folder, history, seen
        self.params = params = trainer.params
        self.start_weights = start_weights
        self.batches, train = batches, batches.samples
        self.validation = validation.spread(params.runtime.validation_samples)
        self.scored = self.validation.to_score(params.init_from)
        self.shown = (validation if len(validation) else train).spread(PICTURES)
        self.progress, self.summaries = Progress(params, len(train)), SummaryWriter(folder / "logs", history)
        # The model as it will be scored and exported: float32, on one device.
        self.eval_model = build_model(params)
        self._clock = time.monotonic()
        settings = yaml.safe_dump(params.model_dump(mode="json"), sort_keys=False, default_flow_style=None)
        (folder / "logs/params.yaml").write_text(settings, "utf-8")

    def begin(self, step: int, from_weights: bool) -> None:
        """Record the start of a new run. Weights that were trained before are the ones to beat."""
        if step < self.params.iterations:
            (ids, batch), logs = self.batches.batch(step), self.folder / "logs"
            write_first_batch(logs, ids, batch, tasks.pictures(self.params.task).draw_batch(batch))
            say(f"The first batch is in work/{self.folder.name}/logs/first-batch.png and .csv")
            if from_weights:
                say("Scoring the starting weights")
                self._validate(step, remark="the start")
        self.snapshot(step)
        self._clock = time.monotonic()

    @contextmanager
    def rehearsing(self, batch: Batch) -> Iterator[None]:
        """Around the first step: while that compiles, another thread builds what validation needs."""
        self.trainer.trace(batch)
        with ThreadPoolExecutor(1) as pool:
            tracing = pool.submit(lambda: self._predict)
            if len(self.validation) and not self.history.validation:
                pool.submit(self._figures, 0)  # The first real validation will meet any error again.
            yield
        tracing.result()

    def after(self, step: int, terms: dict[str, float], waited: float) -> None:
        """Do whatever is due once `step` updates have been made."""
        params, history, now = self.params, self.history, time.monotonic()
        history.pending.append(terms)
        history.seconds += now - self._clock
        history.waited += waited
        self._clock = now
        self.progress.tick(step)

        def due(frequency: int) -> bool:
            return step % frequency == 0 or step == params.iterations

        if due(params.print_freq):
            self._print(step)
        if step == params.iterations and params.optimizer.blend:
            self.trainer.blend(self.start_weights, params.optimizer.blend)
            say(f"Averaged the trained weights with {params.optimizer.blend:.0%} of the starting ones")
        try:
            improved = due(params.val_freq) and self._validate(step)
            if due(params.vis_freq):
                self._draw(step)
        except NotFiniteError:  # Weights can be finite, and still so large that the layers overflow.
            raise diverged("the predictions are", step) from None
        if due(params.snap_freq) or improved:
            self.snapshot(step)

    def snapshot(self, step: int) -> None:
        weights, state = self._finite_weights(step), self.trainer.state()
        checkpoint = Checkpoint(
            step,
            self.params.model_dump(mode="json"),
            self.history,
            weights,
            state,
            self.seen,
            self.eval_model.options.model_dump(mode="json"),
            self.trainer.devices.precision,
        )
        write_checkpoint(snapshot_path(self.folder / "checkpoints", step), checkpoint)
        prune(self.folder / "checkpoints", self.params.runtime.keep_snapshots, self.history)

    def close(self) -> None:
        self.summaries.close()

    def publish(self) -> None:
        """Copy the results to where DVC expects them."""
        history, step = self.history, self.params.iterations
        for name, target in (("checkpoints", paths.CHECKPOINTS), ("logs", paths.LOGS)):
            with fresh_folder(target) as draft:
                shutil.copytree(
                    self.folder / name, draft, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
                )
        last = read_checkpoint(snapshot_path(paths.CHECKPOINTS, step))
        final = last.final_step
        kept = last if final == step else read_checkpoint(snapshot_path(paths.CHECKPOINTS, final))
        self.eval_model.set_weights(list(kept.weights.values()))
        if final != step:
            say(f"The model is that of step {final:,}, the best")
        with atomically(paths.MODEL) as draft:
            self.eval_model.save(draft)

        for name, points, columns in (
            ("curves", history.curves, "loss"),
            ("validation", history.validation, "error"),
        ):
            write_table(
                paths.METRICS / f"{name}.csv",
                pd.DataFrame(points, columns=None if points else ["step", columns]),
            )
        summary = {
            "steps": step,
            "parameters": self.eval_model.count_params(),
            "seconds": round(history.seconds),
        }
        summary["precision"] = self.trainer.devices.precision
        if history.curves:
            summary |= {
                "loss": round(history.curves[-1]["loss"], 4),
                "inputWait": round(history.waited / history.seconds, 4),
            }
        write_json(
            paths.METRICS / "train.json", summary | ({"bestStep": history.best[0]} if history.best else {})
        )

    def _print(self, step: int) -> None:
        history = self.history
        point: dict[str, float] = {"step": step}
        point |= {str(name): mean for name, mean in pd.DataFrame(history.pending).mean().items()}
        point["learningRate"] = learning_rate(self.params, step - 1)
        history.curves.append(point)
        history.pending.clear()
        self.summaries.point("train", point)
        self.summaries.memory(step)
        say(self.progress.line(step, point["loss"], history.seconds))

    def _validate(self, step: int, remark: str = "best so far") -> bool:
        """Returns whether this is the best step so far."""
        if not len(self.validation):
            return False
        history, task = self.history, self.params.task
        self._update_eval_model(step)
        figures, losses = self._figures(step)
        name = tasks.headline(task, figures)
        if name is None:
            return False
        history.validation.append({"step": step, "error": figures[name]} | figures | losses)
        self.summaries.point("validation", history.validation[-1])
        improved = history.best is None or figures[name] < history.best[1]
        if improved:
            history.best = (step, figures[name])
        listed = "  ".join(f"{key} {value:.4g}" for key, value in figures.items())
        say(f"validation at step {step}: {listed}{f'  ({remark})' * improved}")
        return improved

    def _figures(self, step: int) -> tuple[dict[str, float], dict[str, float]]:
        """The task's metrics and the loss's terms, on the held-out samples."""
        figures = scalars(score(self.scored, self._predict))
        return figures, {
            name: value for name, value in self._validation_loss(step).items() if np.isfinite(value)
        }

    def _draw(self, step: int) -> None:
        self._update_eval_model(step)
        for index in range(len(self.shown)):
            sample = self.shown.load(index)
            self.summaries.pictures(
                step, f"sample{index}", tasks.pictures(self.params.task).draw(sample, self._predict(sample))
            )
        batch = tasks.pictures(self.params.task).draw_batch(self.batches.batch(step - 1)[1])
        self.summaries.pictures(step, "train", {"batch": batch}, max_side=1536)

    @cached_property
    def _predict(self) -> Predict:
        task = self.params.task
        function = trace(task, self.eval_model)
        self.summaries.graph(function.graph)
        return checked(tasks.one_at_a_time(task, graph_predictor(task, function)))

    @cached_property
    def _validation_loss(self) -> ValidationLoss:
        return ValidationLoss(self.trainer, self.eval_model, self.validation)

    def _update_eval_model(self, step: int) -> None:
        self.eval_model.set_weights(list(self._finite_weights(step).values()))

    def _finite_weights(self, step: int) -> dict[str, np.ndarray]:
        """A finite loss does not prove that the update after it was finite."""
        weights = self.trainer.weights()
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise diverged("the weights are", step)
        return weights
