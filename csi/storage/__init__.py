"""Atomic writes and the shard store."""
