"""Reading and writing images, video, flow, disparity and tables. Nothing here imports TensorFlow."""
