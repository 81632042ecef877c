"""Encoders, embedding, and model files."""
