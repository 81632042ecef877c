"""Only the digest of this file, of a user's layers, is read."""
