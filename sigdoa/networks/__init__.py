"""Network architectures and their weight files."""
