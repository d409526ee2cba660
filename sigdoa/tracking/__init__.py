"""From each window's estimate to the rows that are reported, with their tracks."""
