"""Only the digest of this file, of a user's noise, is read."""
