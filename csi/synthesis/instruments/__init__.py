"""Arrangements played on instruments: as audio from a bank of samples, or straight to the CQT."""
