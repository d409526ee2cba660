"""From a window of samples to what an estimator is given."""
