"""Small helpers that know nothing of arrays of sensors."""
