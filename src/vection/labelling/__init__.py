"""Labelling the samples that have no truth with a trained model, `data.teacher`, in the prepare stage."""
