"""Embedded recordings to scores, passages and verdicts, and a test set to its MAP."""
