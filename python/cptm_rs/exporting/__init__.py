"""A model's results as files for other tools."""
