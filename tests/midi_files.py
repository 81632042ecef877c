"""MIDI files byte by byte. An event is its tick and its bytes in hex; 100 ticks are a second at the usual tempo."""

import struct

TUNE = [(30 * at, 30 * at + 25, pitch) for at, pitch in enumerate([72, 64, 65, 67, 64, 60, 72, 69, 67, 72, 62, 60] * 2)]
GM, GS, XG = "7e7f0901", "4110421240007f0041", "43104c00007e00"  # the resets


def varying(number):
    low = bytes([number % 128])
    return bytes(byte | 128 for byte in varying(number // 128)) + low if number >= 128 else low


def exclusive(text, tick=0):
    return tick, f"f0{len(text) // 2 + 1:02x}{text}f7"


def meta(kind, data, tick=0):
    return tick, f"ff{kind:02x}{len(data):02x}{data.hex()}"


def tempo(microseconds, tick=0):
    return meta(0x51, microseconds.to_bytes(3, "big"), tick)


def controls(channel, *pairs, tick=0):
    return [(tick, f"b{channel:x}{number:02x}{value:02x}") for number, value in pairs]


def bend(channel, share, tick=0):
    high, low = divmod(round(8192 * (1 + share)), 128)
    return tick, f"e{channel:x}{low:02x}{high:02x}"


def keys(notes=TUNE, channel=0):
    """`channel` may be a function of a note's number."""
    events = []
    for number, (start, end, pitch) in enumerate(notes):
        own = channel(number) if callable(channel) else channel
        events += [(start, f"9{own:x}{pitch:02x}50"), (end, f"8{own:x}{pitch:02x}00")]
    return events


def track(events):
    body, now = b"", 0
    for tick, text in sorted(events, key=lambda event: event[0]):
        body, now = body + varying(tick - now) + bytes.fromhex(text), tick
    return b"MTrk" + struct.pack(">I", len(body) + 4) + body + b"\0\xff\x2f\0"


def smf(*tracks, kind=1, division=50):
    return b"MThd" + struct.pack(">I3H", 6, kind, len(tracks), division) + b"".join(map(track, tracks))


def riff(content):
    info = b"LIST\x10\0\0\0INFOINAM\4\0\0\0Air\0"
    body = b"RMIDdata" + struct.pack("<I", len(content)) + content + bytes(len(content) % 2) + info
    return b"RIFF" + struct.pack("<I", len(body)) + body
