"""The kinds of evidence that two tracks are one song.

    file -> a descriptor for each channel -> candidates -> evidence -> chance -> verdict

`channel` has the interface that each of them keeps. `query` holds one track against others in all of them,
`calibration` turns scores into chances, and `fusion` joins those and gives the verdict.
"""

CHANNELS = [
    "csi.channels.segments.channel:Segments",
    "csi.channels.frames.channel:Frames",
    "csi.channels.copies.channel:Copies",
    "csi.channels.chroma:Chroma",
    "csi.channels.melody.channel:Melody",
    "csi.channels.lyrics.channel:Lyrics",
    "csi.channels.melody.solo_channel:Solos",
]
