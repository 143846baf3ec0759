"""The stability index, its splits and its feature sets."""
