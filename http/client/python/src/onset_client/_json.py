import json
from typing import Any

_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode(value: object) -> bytes:
    """Encodes JSON. It refuses NaN, infinities and text that is not Unicode."""
    return _encoder.encode(value).encode()


def decode(text: bytes) -> Any:
    """Decodes JSON, and keeps every digit of its integers."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(text, parse_int=_decode_integer)


def _decode_integer(digits: str) -> int | str:
    """Python refuses integers of thousands of digits. One stays text, so that it cannot spoil a whole claim."""
    try:
        return int(digits)
    except ValueError:
        return digits
