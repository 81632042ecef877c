"""Segments: a vector for each stretch of a track, matched in any order."""
