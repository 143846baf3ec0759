"""File formats and safe output."""
