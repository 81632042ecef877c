"""Copies: whether two files hold the very same recording."""
