"""Frames: a track as a sequence, aligned with another in every key."""
