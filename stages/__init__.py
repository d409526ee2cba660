"""The DVC stages. Each reads params.yaml, calls the library and writes files."""
