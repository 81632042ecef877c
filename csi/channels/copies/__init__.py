"""Copies: whether two files hold the very same recording.

`same_recording.is_same` is the one test, on the bits of two fingerprints. The rest only finds frames to lay over each
other for it: `CopyFinder` for a query and one track, `RecordingIndex` among many tracks, and a decision's `Signature`.
"""
