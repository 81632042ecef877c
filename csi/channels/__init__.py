"""The kinds of evidence that two tracks are one song."""
