"""The default estimator. docs/auto.md explains how its parts work together."""
