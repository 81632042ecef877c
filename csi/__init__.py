"""Cover song identification."""
