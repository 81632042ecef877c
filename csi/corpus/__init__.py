"""Which tracks there are, how they are split, and getting their audio."""
