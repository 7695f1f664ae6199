import pytest
from hypothesis import given, strategies as st

from ergocast.adapters.errors import LimitError
from ergocast.adapters.formats.options import SPLITS
from ergocast.adapters.formats.splitting import Splitter


def split_chunks(chunks, splitter):
    return [*map(splitter.feed, chunks), splitter.feed(b"", is_final=True)]


def list_tokens(chunks, *arguments, **options):
    blocks = split_chunks(chunks, Splitter(*arguments, **options))
    return [token for block in blocks for token in block.tokens]


@pytest.mark.parametrize(
    ("split", "expected"),
    [("lines", ["é b", "", " c", "d"]), ("words", [*"ébcd"]), ("chars", [*"é b\n\n c\nd"])],
)
def test_byte_order_mark_and_line_terminators_are_normalized(split, expected):
    assert list_tokens(["\ufeffé b\r\n\r\n c\rd".encode()], split) == expected


@given(st.text("a é😀\r\n\ufeff"), st.sampled_from(SPLITS), st.sampled_from(["utf-8", "utf-16"]))
def test_tokens_do_not_depend_on_chunk_boundaries(text, split, encoding):
    data = text.encode(encoding)
    expected = list_tokens([data], split, encoding)
    assert list_tokens([bytes([byte]) for byte in data], split, encoding) == expected
    for index in range(len(data)):
        assert list_tokens([data[:index], data[index:]], split, encoding) == expected


@given(st.text("a é😀\r\n"), st.sampled_from(SPLITS), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_splitting_resumes_at_the_offset_of_any_token(text, split, encoding):
    data, splitter = text.encode(encoding), Splitter(split, encoding)
    blocks = split_chunks([data[:5], data[5:]], splitter)
    tokens = [token for block in blocks for token in block.tokens]
    offsets = [offset for block in blocks if block.tokens for offset in block.offsets]
    assert len(offsets) == len(tokens)
    for index, offset in enumerate(offsets):
        state = splitter.decoder_state if offset else None
        resumed = list_tokens([data[offset:]], split, encoding, offset=offset, decoder_state=state)
        assert resumed == tokens[index:]


@pytest.mark.parametrize("data", [b"a\n\xe9\n", b"a\n\xc3", b"a\nb\0"])
def test_undecodable_line_is_rejected(data):
    blocks = split_chunks([data], Splitter("lines"))
    assert [rejection.number for block in blocks for rejection in block.rejections] == [2]


def test_long_line_is_rejected_before_it_ends_and_later_lines_follow():
    splitter = Splitter("lines", max_length=5)
    (rejection,) = splitter.feed(b"ok\nmuch too long").rejections
    assert (rejection.number, rejection.error_type) == (2, LimitError)
    block = splitter.feed(b" still\nnext\n")
    assert (block.tokens, block.rejections, block.offsets) == (["", "next"], [], [3, 23])
