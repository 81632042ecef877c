"""A song's words: heard by Whisper or read from its files, held against other songs', and searched as text."""
