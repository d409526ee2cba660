"""The parts of the `report` stage."""
