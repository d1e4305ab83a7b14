"""The manual's LiteRT snippet, on frames of the right and of a wrong size."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.support import ROOT, picture


def test_it_refuses_a_frame_that_litert_would_crop():
    frame = tf.TensorSpec([1, 8, 12, 3], tf.uint8)

    @tf.function(input_signature=[frame, frame], autograph=False)
    def network(frame1, frame2):
        return {"flow": (tf.cast(frame2, tf.float32) - tf.cast(frame1, tf.float32))[:, :8, :12, :2]}

    tf.saved_model.save(tf.Module(), "saved", network.get_concrete_function())
    Path("outputs/export").mkdir(parents=True)
    Path("outputs/export/model.tflite").write_bytes(
        tf.lite.TFLiteConverter.from_saved_model("saved").convert()
    )
    [snippet] = re.findall(r"(?s)### LiteRT.*?```python\n(.*?)```", (ROOT / "docs/deploy.md").read_text())

    right = picture(8, 12)
    names = {"frame1": np.zeros_like(right), "frame2": right}
    exec(snippet, names)
    np.testing.assert_array_equal(names["flow"], right[..., :2])
    for first in (picture(16, 24), right):
        with pytest.raises(ValueError, match="8 rows and 12 columns"):
            exec(snippet, {"frame1": first, "frame2": picture(16, 24)})
