"""The parts of the `check` stage."""
