"""Numbers, as the page says them."""

from csi.channels.fusion import score_of


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(max(0, seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def between(start: float, end: float) -> str:
    return f"{clock(start)} to {clock(end)}"


def counted(number: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith(("ch", "ss")) else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def differences_in_words(semitones: int, tempo_ratio: float) -> str:
    key = f"{counted(abs(semitones), 'semitone')} {'higher' if semitones > 0 else 'lower'}"
    percent = round(100 * (tempo_ratio - 1))
    tempo = f"{abs(percent)}% {'faster' if percent > 0 else 'slower'}"
    return f"{key if semitones else 'in the same key'} and {tempo if percent else 'at the same tempo'}"


def score_in_words(score: float) -> str:
    """Of a score that stands for a chance."""
    chance = (1 - score) ** 10  # `score_of`, undone
    if chance < 1e-6:
        return "under one unrelated song in a million does as well"
    if chance > 0.15:
        return "unrelated songs often do as well"
    return f"about one unrelated song in {float(f'{1 / chance:.1g}'):,.0f} does as well"


def shortfall_in_words(score: float, rate: float, among: int) -> list[str]:
    """Why a score that would make two files a match makes none `among` so many tracks. A lower one needs no word."""
    needed = score_of(rate / max(1, among))
    if not score_of(rate) <= score < needed:
        return []
    return [f"Among {counted(among, 'track')} that may still be luck: a match needs {needed:.2f}."]
