"""What receivers do to samples. Each test keeps whatever a source could have caused instead."""
