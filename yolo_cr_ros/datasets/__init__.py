"""Reading labelled frames, and augmenting them for training."""
