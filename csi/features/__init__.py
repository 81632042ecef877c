"""Audio to CQT, F0, timbre and cluster labels."""
