"""The signal model: array, covariances, likelihood and bounds."""
