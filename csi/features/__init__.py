"""Audio to CQT, F0, timbre, cluster labels, and any other feature that an encoder reads."""
