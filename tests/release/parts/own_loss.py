"""Only the digest of this file, of a user's loss, is read."""
