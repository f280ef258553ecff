import io
import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.transfer import json_stream
from bot.transfer.json_stream import JsonStream
from locales import Refusal
from tests.support.seeded import seeded

SCALARS = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10)


def walk(data):
    stream = JsonStream(io.BytesIO(data))
    found = {key: list(stream.items()) if stream.is_at_array else stream.value() for key in stream.keys()}  # noqa: SIM118
    stream.finish()
    return found


def small_window(chunk):
    return patch.multiple(json_stream, CHUNK_BYTES=chunk, LOOKAHEAD=32, LARGEST_VALUE=100_000)


@seeded(60)
@given(st.dictionaries(st.text(), VALUES), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(1, 50))
def test_it_reads_what_the_standard_parser_reads_wherever_the_window_ends(document, encoding, chunk):
    with small_window(chunk):
        assert walk(json.dumps(document, ensure_ascii=False, indent=1).encode(encoding)) == document


@pytest.mark.parametrize("indent", [None, 1])
def test_a_fault_far_into_the_file_is_placed_exactly(indent):
    text = json.dumps({"rows": [{"n": n} for n in range(500)]}, indent=indent).replace(": 321", ": oops")
    with pytest.raises(json.JSONDecodeError) as standard:
        json.loads(text)

    with small_window(64), pytest.raises(Refusal, match="malformed") as refused:
        walk(text.encode())

    assert refused.value.values == {"line": standard.value.lineno, "column": standard.value.colno}


@pytest.mark.parametrize("value", [b"[" * 50_000, b'"' + b"x" * 300_000 + b'"', b"9" * 5000], ids=len)
def test_endless_values_are_refused(value):
    with small_window(10_000), pytest.raises(Refusal, match="too_large"):
        walk(b'{"a": ' + value + b"}")
