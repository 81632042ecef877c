"""Only music is evidence of a version. This finds it among silence, hiss, hum, applause and talk.

It is no channel: it decides what the segments and frames are made of. `cues` describes each moment, `sounds` finds the
stretches of music, and `sifting` takes the rest out of descriptors that were stored with it.
"""
