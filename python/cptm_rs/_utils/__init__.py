"""Private helpers that every package may import."""
