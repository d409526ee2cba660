"""Training data, recipes and the training loop."""
