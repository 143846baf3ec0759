"""The model classes, which delegate to `models` and `analysis`."""
