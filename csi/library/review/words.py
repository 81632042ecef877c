"""Numbers, as the page says them."""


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
