"""Melodies sung by synthetic voices: through formants, or by a vocoder from speech."""
