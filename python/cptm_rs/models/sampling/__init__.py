"""Execution of the sampler: driver, checkpoints, shards and memory estimate."""
