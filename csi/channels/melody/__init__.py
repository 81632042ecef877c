"""Query by humming: from a few seconds of one voice to the melodies that it may be."""
