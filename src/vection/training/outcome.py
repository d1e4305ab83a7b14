"""Which step of a finished run is its model, and how that compares with the weights that it started from."""

from vection.checkpoints.archive import checkpoints_in
from vection.core.console import say, warn
from vection.core.verdicts import announce
from vection.metrics.verdict import START, Verdict, judge
from vection.training.recording import Recorder


def conclude(recorder: Recorder, from_weights: bool) -> int:
    """The step to score and export. A run that started `from_weights` also announces its verdict."""
    params, history, samples = recorder.params, recorder.history, recorder.validator.samples
    first, *later = checkpoints_in(recorder.folder / "checkpoints")
    last, choice = max([first, *later]), params.runtime.final_step
    best = history.best[0] if history.best else last

    def verdict_at(step: int) -> Verdict | None:
        if not (from_weights and later and len(samples)):
            return None
        return judge(params.task, recorder.lines(step), recorder.lines(first), samples.scenes())

    verdict = verdict_at(step := best if choice == "best" else last)
    if choice == "auto" and verdict and verdict.alarming:
        warn(
            f"training raised {verdict.figure} on the validation split from {verdict.before:.4g} to "
            f"{verdict.after:.4g}, so its last step will not be exported. Lower baseLR, and train again."
        )
        verdict = verdict_at(step := best)
    if step != last:
        say(f"The model is that of step {step:,}, the best" + f": {START}" * (step == first))
    if verdict and step != first:
        advice = "The evaluate stage judges again, on all samples that it scores."
        announce(verdict.text(START, f"the validation split of {samples.title}", advice), verdict.alarming)
    elif from_weights and later and not len(samples):
        say("No samples are held out, so there is no verdict on this run until `evaluate` has scored it")
    return step
