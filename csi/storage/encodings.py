"""The encoding of text that does not name its own, such as a cue sheet or the name of a MIDI part."""

# Such text is in the code page of its maker's Windows. With every other to choose from, short names are misjudged.
ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1251", "cp1252", "cp1253", "cp932", "cp949", "gb18030", "big5"
WESTERN, HEAD_START = "Windows-1252", 2  # it is the commonest, and a few accents fit several others about as well


def encoding_of(names: bytes, among: tuple[str, ...] = ENCODINGS) -> str:
    """It is most often right when given all of a file's names together, without the keywords around them."""
    import chardet

    guesses = chardet.detect_all(names, ignore_threshold=True, include_encodings=among)
    best = max(guesses, key=lambda guess: guess["confidence"] * (HEAD_START if guess["encoding"] == WESTERN else 1))
    return best["encoding"] or WESTERN
