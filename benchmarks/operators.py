"""Where the pretrained weights spend their time in ONNX Runtime."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import onnxruntime
import pandas as pd

from vection.data.flow.synthetic.scenes import scene
from vection.runtime.onnx_runtime import PRETRAINED_FOR_CPU

SHOWN = 8


def time_by_operator() -> pd.DataFrame:
    """Profile the pretrained model on one pair, and tabulate its slowest operators' percentages of time."""
    pair = scene(0, (436, 1024), 40)
    with TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(PRETRAINED_FOR_CPU, options)
        for _ in range(5):
            session.run(None, {name: pair[name][None] for name in ("frame1", "frame2")})
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [(event["args"]["op_name"], event["dur"]) for event in events if event["cat"] == "Node"]
    table = pd.DataFrame([(name.removeprefix("Fused"), spent) for name, spent in nodes])
    total = table.groupby(0)[1].sum()
    return (100 * total / total.sum()).nlargest(SHOWN).to_frame("% of the time").T
