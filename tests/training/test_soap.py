import keras
import numpy as np
import pytest
import tensorflow as tf

from vection.training.soap import MEMORY, MOMENTUM, Soap


def stepped(shape, gradients, optimizer):
    weight = keras.Variable(np.zeros(shape, np.float32))
    optimizer.build([weight])
    apply = tf.function(lambda gradient: optimizer.apply([gradient], [weight]))
    for gradient in gradients:
        apply(tf.constant(gradient, tf.float32))
    return weight.numpy()


def test_a_vector_gets_plain_adam():
    gradients = np.random.default_rng(0).normal(size=(5, 7))
    adam = keras.optimizers.Adam(0.1, MOMENTUM, MEMORY, epsilon=1e-8)
    np.testing.assert_allclose(stepped([7], gradients, Soap(0.1)), stepped([7], gradients, adam), atol=1e-5)


def test_a_kernel_follows_the_papers_algorithm():
    gradients = np.random.default_rng(0).normal(size=(23, 4, 5, 3)) * np.arange(1, 6)[:, None]
    weight, mean, square, covariances = 0, 0, 0, [0, 0, 0]
    for step, gradient in enumerate(gradients):
        for axis, product in enumerate(("aio,bio->ab", "tao,tbo->ab", "tia,tib->ab")):
            covariances[axis] = MEMORY * covariances[axis] + np.einsum(product, gradient, gradient)
        if step < 10 or step % 10 == 0:
            bases = [np.linalg.eigh(covariance)[1] for covariance in covariances]
        mean = MOMENTUM * mean + (1 - MOMENTUM) * gradient
        turned, turned_mean = (np.einsum("tio,ta,ib,oc->abc", x, *bases) for x in (gradient, mean))
        square = MEMORY * square + (1 - MEMORY) * turned**2
        adam = turned_mean / (1 - MOMENTUM ** (step + 1)) / np.sqrt(square / (1 - MEMORY ** (step + 1)))
        weight -= 0.1 * np.einsum("abc,ta,ib,oc->tio", adam, *bases)

    found = stepped([2, 2, 5, 3], gradients.reshape(-1, 2, 2, 5, 3), Soap(0.1))
    np.testing.assert_allclose(found.reshape(4, 5, 3), weight, atol=1e-3)


def test_an_axis_too_long_for_a_basis_keeps_its_place(monkeypatch):
    """The first step is the rate, along the signs of the gradient in the other axis's basis."""
    monkeypatch.setattr("vection.training.soap.MAX_ROTATED_AXIS", 4)
    gradient = np.random.default_rng(0).normal(size=(6, 3))
    basis = np.linalg.eigh(gradient.T @ gradient)[1]
    expected = -0.1 * np.sign(gradient @ basis) @ basis.T
    np.testing.assert_allclose(stepped([6, 3], [gradient], Soap(0.1)), expected, atol=1e-4)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_gradient_without_a_basis_does_not_stop_the_solver(value):
    np.testing.assert_array_equal(stepped([3, 4], np.full((2, 3, 4), value), Soap(0.1)), value)
