"""Web addresses as they may be written to a file: with `***` for a password, and for whatever may be a token.

A parameter is a *credential* if its name says so. Credentials are renewed, so they do not tell which file is meant.
A token can have any name, though, so the value of every other parameter is hidden too, unless it is plainly harmless.
"""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote, unquote_plus

HIDDEN = "***"
_SHORTEST_SECRET = 4  # characters; a shorter value, such as "1", is a flag, and hiding it would garble messages

_ADDRESS = re.compile(r"(?<=\w)://[^\s\"<>]*[^\s\"<>'.,:)]")  # less the punctuation that may follow it
# A password with a slash or space in it is told from a port by not being a number.
# A user's name may be an e-mail address.
_NO_PORT = r":(?!\d*(?:[/?#\s]|$))"
_LOGIN = re.compile(rf"(?<=://)(?:[\w.%+-]+@[\w.-]+{_NO_PORT}[^@\s]*/[^@\s]*|[^/\s]*|[\w.%+-]+{_NO_PORT}[^@\n]*)@")
_CREDENTIAL = re.compile(
    r".*(token|secret|passw|pwd|signature|credential|session|auth(?!or(?!i[sz]))|hmac|jwt|ticket|expir|nonce|policy).*"
    r"|(.*[-_.]|api|access|private|rl)?(key|sig|sign|pass|pin|otp)|exp|hash|md5|code|verify|user(name)?|login"
    r"|x-(amz|goog|oss)-.*|(aws|oss)accesskeyid|googleaccessid|key-pair-id|hdnts|hdnea"  # cloud stores and caches
    r"|s(v|e|p|r|t|s|i|pr|rt|ip|es|k(oid|tid|t|e|s|v))",  # Azure's shared access signatures
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"v|id|list|file(name)?|name|path|format|export|feature|app|ab_channel", re.IGNORECASE)
_HARMLESS_VALUE = re.compile(r"([\d.,]{1,4}[hms]?|true|false)?")
# A long word that ends in `=` is a token in base64, and no name.
_PARAMETER = re.compile(r"(?<=[?&#])(?:(?![^=?&#]{8,}=+(?:[&#]|$))([^=?&#]*)=)?([^&#]*)")
_IN_PATH = re.compile(r"(?<=[/;])([\w.-]+)=([^/;]*)")  # as in /song.mp3;jsessionid=1F


def without_password(text: str) -> str:
    """The text with `user:password@` taken out of every address in it."""
    return _LOGIN.sub("", text)


def _is_credential(name: str, value: str = "") -> bool:
    return bool(_CREDENTIAL.fullmatch(unquote(name)))


def _may_be_secret(name: str, value: str) -> bool:
    if _is_credential(name):
        return True
    plain = unquote(value)
    holds_more = bool(re.search(r"://|\?|;.*=", plain))  # another address, or further parameters
    return holds_more or not (_HARMLESS_NAME.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value))


def _halves(url: str) -> tuple[str, str]:
    """The address up to its query or fragment, and the rest."""
    head = re.split("[?#]", url, maxsplit=1)[0]
    return head, url[len(head) :]


def _masked(url: str, in_query: Callable[[str, str], bool]) -> str:
    def mask(found: re.Match[str], secret: Callable[[str, str], bool]) -> str:
        if not found[2] or not secret(found[1] or "", found[2]):
            return found[0]
        return f"{found[1]}={HIDDEN}" if found[1] else HIDDEN

    head, query = _halves(_LOGIN.sub(f"{HIDDEN}@", url))
    head = _IN_PATH.sub(lambda found: mask(found, _is_credential), head)
    return head + _PARAMETER.sub(lambda found: mask(found, in_query), query)


def masked(url: str) -> str:
    """One address, with nothing left that may be a secret."""
    return _masked(url, _may_be_secret)


def masked_message(text: str) -> str:
    """A message, with every address in it masked."""
    return _ADDRESS.sub(lambda found: masked(found[0]), text)


def masked_cell(text: str) -> str:
    """A user's own text. Its addresses lose only their passwords and credentials, so that links still work."""
    if "://" not in text:
        return text
    return _ADDRESS.sub(lambda found: _masked(found[0], _is_credential), text)


def without_credentials(url: str) -> str:
    """What stays the same when a password or a token is renewed."""
    head, query = _halves(without_password(url))
    head = _IN_PATH.sub(lambda found: f"{found[1]}=" if _is_credential(found[1]) else found[0], head)
    kept = [each for each in _PARAMETER.finditer(query) if not _is_credential(each[1] or "")]
    if len(kept) == len(_PARAMETER.findall(query)):
        return head + query
    return f"{head}?{'&'.join(each[0] for each in kept)}" if kept else head


def secrets_of(url: str) -> set[str]:
    """The values that `masked` hides, as they are typed and as a server may quote them."""
    found = {login[:-1].partition(":")[2] or login[:-1] for login in _LOGIN.findall(url)}
    head, query = _halves(without_password(url))
    found |= {value for name, value in _IN_PATH.findall(head) if _is_credential(name)}
    found |= {value for name, value in _PARAMETER.findall(query) if _may_be_secret(name, value)}
    return {form for value in found for form in (value, unquote(value), unquote_plus(value))} - {"", HIDDEN}


def without_values(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
    return text
