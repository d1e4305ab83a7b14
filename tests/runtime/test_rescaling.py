"""Resizing frames for a network."""

import cv2
import numpy as np
import pytest
import skimage.data

from vection.runtime.rescaling import resize_for_flow


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.55, 0.58, 0.8, 1])
def test_a_frame_is_resized_to_the_means_of_its_areas_and_does_not_shift(scale):
    frame = skimage.data.astronaut()[:300]
    height, width = round(300 * scale), round(512 * scale)
    exact = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    assert np.abs(resize_for_flow(frame, (height, width)) - exact.astype(int)).mean() < 1
