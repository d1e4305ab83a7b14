"""`vection check`: try a few training steps, and estimate how long the whole run would take."""

import json
from datetime import timedelta

from vection.core.console import say
from vection.core.platforms import require_posix
from vection.params.loading import load_params


def check_params(as_json: bool) -> None:
    """Time a few steps of the run in params.yaml, and print how long all of it would take."""
    require_posix()
    params = load_params()
    from vection.training.dry_run import dry_run  # TensorFlow starts only once the params are good.
    from vection.training.progress import input_advice

    found = dry_run(params)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    step = found["stepsPerSecond"] * params.batch_size
    lines = {
        "Device": f"{found['device']}, in {found['precision']}",
        "Data": found["data"],
        "Step": f"{step:,.1f} examples/s",
        "Input": f"{found['inputPerSecond']:,.1f} examples/s, from {found['workers']} worker processes",
        "Peak memory": f"{found['peakMemory'] / 2**30:.1f} GiB",
        "Training": f"{timedelta(seconds=found['seconds'])} for {params.iterations:,} steps",
    }
    print(*(f"{name:13}{text}" for name, text in lines.items()), sep="\n")
    if found["batchTried"] < params.batch_size:
        say(f"With no GPU, time and memory are scaled up from a batch of {found['batchTried']}.")
    if found["inputPerSecond"] < step:
        say(f"Training would wait for its input. {input_advice(found['workers'])}")
