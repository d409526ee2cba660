"""From the files that engineers have to covariances and directions."""
