"""Estimators: from a batch of covariances to directions."""
