"""The HMC-ViT and its files."""
