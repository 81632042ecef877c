"""Nearest neighbours, and scoring a test set."""
