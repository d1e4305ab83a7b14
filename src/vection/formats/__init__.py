"""Files to arrays and back. Nothing here imports TensorFlow."""
