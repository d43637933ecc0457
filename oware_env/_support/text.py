"""Bytes as text, and users' text made safe to print."""

import math
import sys
from collections.abc import Iterable

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_LIKELY = ["ascii", *_UNICODE, "cp1252", "cp1251", "cp932", "latin_1"]
_STAND_INS = {"µ": "u", "±": "+/-", "…": "~"}


def decoded(data: bytes) -> str:
    """A file's text, in whichever likely encoding an editor saved it."""
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=_LIKELY, threshold=math.inf, preemptive_behaviour=False)
    # Valid UTF-8 wins however odd it looks, as it is what we write. UTF-16 can pass for it.
    ours = 0 if 0 in data[:2] else math.inf
    favour = {"ascii": ours, "utf_8": ours, "cp1252": 0.2}
    return str(min(found, key=lambda match: match.chaos - favour.get(match.encoding, 0)))


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out, so that it cannot act."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))


def numbered(names: Iterable[str], form: str) -> list[str]:
    """The names, all different: a repeat goes into `form` with a number, as in "{} #{}"."""
    distinct: list[str] = []
    for name in names:
        label, number = name, 1
        while label in distinct:
            number += 1
            label = form.format(name, number)
        distinct.append(label)
    return distinct


def for_stdout(text: str) -> str:
    """`text` with a stand-in or an escape for each character that stdout's encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(c): plain for c, plain in _STAND_INS.items() if not c.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)
