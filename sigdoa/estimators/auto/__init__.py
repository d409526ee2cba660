"""The default estimator. docs/auto.md has its equations; `search` is the place to start reading."""
