"""Choosing which step of a finished run becomes its model, and judging it against the starting weights."""

from vection.checkpoints.archive import checkpoints_in
from vection.core.console import say, warn
from vection.core.verdicts import announce
from vection.metrics.verdict import START, Verdict, judge
from vection.training.recording import Recorder


def conclude(recorder: Recorder, from_weights: bool) -> int:
    """Choose the step whose weights are scored and exported, as `runtime.finalStep` says.

    Args:
        from_weights: whether the run started from trained weights. If so, this also prints whether it
            improved on them.
    """
    params = recorder.params
    history = recorder.history
    samples = recorder.validator.samples
    first, *later = checkpoints_in(recorder.folder / "checkpoints")
    last = max([first, *later])
    choice = params.runtime.final_step
    best = history.best[0] if history.best else last

    def verdict_at(step: int) -> Verdict | None:
        if not (from_weights and later and len(samples)):
            return None
        return judge(params.task, recorder.lines(step), recorder.lines(first), samples.scenes())

    step = best if choice == "best" else last
    verdict = verdict_at(step)
    if choice == "auto" and verdict and verdict.alarming:
        warn(
            f"training raised {verdict.figure} on the validation split from {verdict.before:.4g} to "
            f"{verdict.after:.4g}, so its last step will not be exported. Lower baseLR, and train again."
        )
        step = best
        verdict = verdict_at(step)
    if step != last:
        remark = f": {START}" if step == first else ""
        say(f"The model is that of step {step:,}, the best{remark}")
    if verdict and step != first:
        advice = "The evaluate stage judges again, on all samples that it scores."
        announce(verdict.text(START, f"the validation split of {samples.title}", advice), verdict.alarming)
    elif from_weights and later and not len(samples):
        say("No samples are held out, so there is no verdict on this run until `evaluate` has scored it")
    return step
