"""Singing transcription: sung audio to notes, and note-conditioned adversarial learning (Gu, Zeng and Wang, 2023)."""
