"""Fetching archives, and the audio of videos."""
