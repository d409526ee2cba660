"""Directions of sounds that fill many frequencies, such as speech."""
