"""Reading or generating datasets, checking their samples, and augmenting them into training examples."""
