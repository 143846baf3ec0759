"""Feature extraction: from tagged tokens to count matrices."""
