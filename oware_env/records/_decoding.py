"""Bytes as text, in whichever encoding an editor saved them."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it begins with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WIDE_BY_ZEROS = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
    (False, True): "utf-16-le",
    (True, False): "utf-16-be",
}
_WESTERN = ("cp1252", "mac_roman", "cp850")
_OTHERS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp950", "cp949"]
_LIKELY = frozenset("àáâãäåæçèéêëíîïñóôõöøùúûüßÀÁÄÅÇÉÑÓÖØÜ“”\u2018\u2019\u2013\u2014…«»½±°¿¡€\xa0")
_SAMPLE = 100_000


def decoded(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if wide := _WIDE_BY_ZEROS.get(tuple(byte == 0 for byte in data[:4])):
        return data.decode(wide, "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line_start = max(data.rfind(b"\n", 0, error.start), error.start - 200, 0)
        sample = data[line_start : line_start + _SAMPLE]
        if error.reason == "unexpected end of data" and not data[: error.start].isascii():
            return data.decode("utf-8", "replace")
        return data.decode(_legacy_encoding(sample), "replace")


def _legacy_encoding(sample: bytes) -> str:
    """Moves are ASCII in all of these, so a wrong guess can only misspell names and comments."""
    if re.search(rb"[\x80-\xff]{4}", sample):  # Whole words of another alphabet.
        import charset_normalizer

        lines = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        if guess := charset_normalizer.from_bytes(lines, cp_isolation=_OTHERS).best():
            return guess.encoding
    # A few accents are too little for statistics.
    accents = bytes(byte for byte in sample if byte > 127)
    return max(_WESTERN, key=lambda encoding: _likeliness(accents.decode(encoding, "replace")))


def _likeliness(accents: str) -> tuple[int, int]:
    return sum(accent in _LIKELY for accent in accents), accents.count("é")
