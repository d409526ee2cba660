"""The `sigdoa` command."""
