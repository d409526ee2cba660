"""The networks that can be trained under any label, and their files."""
