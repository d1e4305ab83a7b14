"""What lets the narrow published networks learn sooner."""

import cv2
import numpy as np
import pytest
import tensorflow as tf

from vection.models.building import build_model
from vection.models.flow.blocks import PassThrough
from vection.models.ops.resizing import normalise_contrast

from tests.support import params, picture


@pytest.mark.parametrize("blur", [False, True])
def test_a_pass_through_kernel_copies_its_channels_and_then_repeats_them(blur, monkeypatch):
    monkeypatch.setattr(PassThrough, "NOISE", 0)
    image = picture(12, 16).astype(np.float32)
    found = tf.nn.conv2d(image[None], PassThrough(blur)((3, 3, 3, 5)), 1, "VALID")[0]
    expected = cv2.GaussianBlur(image, (3, 3), 0) if blur else image
    np.testing.assert_allclose(found, PassThrough.COPY * expected[1:-1, 1:-1, [0, 1, 2, 0, 1]], atol=1e-3)


def test_a_wider_contrast_window_keeps_coarser_detail():
    wave = 0.5 + 0.02 * np.sin(np.arange(240, dtype=np.float32) * 2 * np.pi / 40)
    image = np.broadcast_to(wave[:, None], (1, 80, 240, 3))
    narrow, wide = (np.std(normalise_contrast(image, cell)[0, 40, 80:160]) for cell in (1, 8))
    assert wide > 10 * narrow


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("name", ["pwcnet", "dwarf"])
def test_only_residual_levels_send_no_gradient_to_the_estimate_above(name, residual):
    options = {"pyramid": [4, 4, 4], "context": [4], "radius": 1, "residual": residual}
    model = build_model(params(name, {f"model.{name}": options}))
    views = [tf.constant(picture(32, 32, shift)[None]) for shift in range(4)]
    with tf.GradientTape() as tape:
        finest = (model.estimates(views) if name == "dwarf" else model.estimates(*views[:2]))[-1]
    coarse_head = tf.nest.flatten(model.heads[0])[0]
    assert (tape.gradient(finest, coarse_head.kernel.value) is None) == residual
