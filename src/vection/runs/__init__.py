"""What a run leaves on disk: checkpoints, work folders and kept models. No TensorFlow here."""
