"""A recording to its vectors: one for the whole track, and one for each segment."""
