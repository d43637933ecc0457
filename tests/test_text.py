"""Whatever we write as UTF-8 reads back exactly, though files may come in other encodings."""

import random
import tomllib

import pytest

from oware_env import records
from oware_env.records import Record

BLOCKS = {
    "Latin-1": (0xA1, 0xFF),
    "Latin and IPA": (0x100, 0x2AF),
    "combining marks": (0x300, 0x36F),
    "Greek and Cyrillic": (0x391, 0x4FF),
    "Hebrew and Arabic": (0x5D0, 0x6FF),
    "N'Ko": (0x7C0, 0x7FA),
    "Indic and Thai": (0x900, 0xE5B),
    "Ethiopic": (0x1200, 0x137C),
    "punctuation and symbols": (0x2010, 0x2BFF),
    "kana": (0x3041, 0x30FF),
    "Han": (0x4E00, 0x9FFF),
    "Hangul": (0xAC00, 0xD7A3),
    "private use": (0xE000, 0xF8FF),
    "specials": (0xFE00, 0xFFFF),
    "Adlam": (0x1E900, 0x1E95F),
    "emoji": (0x1F300, 0x1FAFF),
}
# Some of these are also sound text in another encoding, or look like its damage.
AWKWARD = ["é", "Ã©", "â€™", "ï»¿", "ÿþ", "ɛɔ", "½", "\ufffd", "a\ufeffb", "👩🏿\u200d🔬", "+AGE-"]


def texts(block, count):
    if block == "awkward":
        yield from AWKWARD
        return
    rng = random.Random(block)
    for _ in range(count):
        spans = [BLOCKS[block], *rng.sample([*BLOCKS.values(), (97, 122)], rng.choice([0, 0, 3]))]
        codes = (rng.randint(*rng.choice(spans)) for _ in range(rng.choice([1, 2, 3, 8, 40, 700])))
        yield "".join(c for c in map(chr, codes) if not c.isspace()) or "x"


@pytest.mark.parametrize("block", [*BLOCKS, "awkward"])
def test_a_record_reads_back_exactly(block, tmp_path):
    for text in texts(block, 15):
        written = [Record("oware", [5, 0], tags={"South": text}, comments={1: text})]
        records.write(tmp_path / "game.ogn", written)
        (read,) = records.read(tmp_path / "game.ogn")
        assert (read.tags, read.comments, read.moves) == ({"South": text}, {1: text}, (5, 0))


def test_one_letter_deep_in_a_long_file_reads_back_exactly(tmp_path):
    plain = [Record("awari", [0, 1])] * 1000
    records.write(tmp_path / "games.ogn", [*plain, Record("awari", tags={"North": "Kɔ"}), *plain])
    assert records.read(tmp_path / "games.ogn")[1000].tags == {"North": "Kɔ"}


@pytest.mark.parametrize("block", [*BLOCKS, "awkward"])
def test_a_settings_file_in_utf_8_is_read_exactly(block, tmp_path):
    from oware_agents.training import read_toml

    for text in texts(block, 15):
        (tmp_path / "run.toml").write_text(f'opponents = ["ppo:{text}"]\n', "utf-8")
        assert read_toml(tmp_path / "run.toml") == {"opponents": [f"ppo:{text}"]}


def test_shown_settings_read_back_exactly(oware, tmp_path):
    odd = [text for block in [*BLOCKS, "awkward"] for text in texts(block, 3)]
    for texts_shown in [*odd, 'a"b', "C:\\new\\u1234", "a # b", "a\tb\x7f\x1bc"], ["é"], ["🎲"]:
        names = [f"ppo:{text[:50]}" for text in texts_shown]
        shown = oware("train", "--show-settings", "--opponents", *names).out
        assert tomllib.loads(shown)["opponents"] == names
        (tmp_path / "run.toml").write_text(shown, "utf-8")
        assert oware("train", "--show-settings", "--config", tmp_path / "run.toml").out == shown


@pytest.mark.parametrize("comment", [":@", "~|^", "@@@@ $$ ##"])
def test_ascii_that_looks_like_noise_is_read_as_it_was_written(comment):
    assert records.loads(f"F{{{comment}}}".encode())[0].comments == {0: comment}
