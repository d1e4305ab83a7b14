import keras
import numpy as np
import scipy.signal
from PIL import Image


def test_a_users_own_code_still_has_scipys_filters_and_keras_galleries():
    assert scipy.signal.convolve([1, 2], [1, 1]).tolist() == [1, 3, 2]
    keras.visualization.plot_image_gallery(np.full((1, 8, 8, 3), (255, 0, 0), "u1"), path="gallery.png")
    assert (np.asarray(Image.open("gallery.png"))[..., :3] == (255, 0, 0)).all(-1).any()
