"""Labels, networks and their training. This is the only package that imports PyTorch."""
