import bz2
import gzip
import json
import lzma
import pickle

import pytest

from ergocast import BEGIN, END, GAP
from ergocast.adapters.errors import InputError, LimitError
from ergocast.adapters.pipeline import read

RECORDS = [{"event": "up", "n": 1}, {"event": "down", "n": 20.5}, {"event": "up", "n": None}]
ZEEK = (
    "#separator \\x09\n#unset_field\t-\n#fields\tts\tstate\n#types\ttime\tstring\n"
    "2.5\tOK\n1.5\tREJ\n3.5\t-\n#close\tnow\n#separator \\x09\n#fields\tstate\tts\nS0\t4.5\n"
)
XES = """<?xml version="1.0" encoding="UTF-8"?>
<!-- exported -->
<log xmlns="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="default"/></global>
<trace>
<event><string key="concept:name" value="close"/><string key="org:resource" value="sue"/>
<date key="time:timestamp" value="2024-03-01T12:00:00.000+01:00"/></event>
<event><string key="concept:name" value="open"><string key="concept:name" value="meta"/></string>
<date key="time:timestamp" value="2024-03-01T10:00:00Z"/></event>
<string key="concept:name" value="c"/>
</trace>
<trace><string key="concept:name" value="c"/>
<event><string key="concept:name" value="a &amp; b"/>
<date key="time:timestamp" value="2024-03-02T10:00:00Z"/></event></trace>
</log>"""


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("go\n\n up \n", {}, ["go", "up"]),
        ("title\ngo\n", {"skip": 1}, ["go"]),
        ("go up\ngo", {"split": "words"}, ["go", "up", "go"]),
        ("a\r\nb", {"split": "chars"}, ["a", "\n", "b"]),
        ("a\0", {"split": "bytes"}, [97, 0]),
        ("a b\n\nc\n", {"traces": True}, [BEGIN, "a", "b", END, BEGIN, "c", END]),
        ("a b a\n", {"traces": True, "ends": ["b"]}, [BEGIN, "a", "b", END, BEGIN, "a"]),
        ("é".encode("cp1252"), {"encoding": "cp1252"}, ["é"]),
        ("é\nb".encode("utf-16"), {"encoding": "utf-16"}, ["é", "b"]),
        (">1\nAC\ngtNN\nNA\n>2\nC\n", {"format": "fasta"}, [*"ACGT", GAP, "A", GAP, "C"]),
        (">1\nACGT\n", {}, list("ACGT")),
        (">p\nMARYRCCRSRN\n", {"format": "fasta"}, list("MARYRCCRSRN")),
        ("@r\nAC\n+\n@I\n@s\nGN\nT\n+s\n+\nII\n", {"format": "fastq"}, [*"AC", GAP, "G", GAP, "T"]),
        ("@r\nACGT\n+\nIIII\n", {}, list("ACGT")),
        ('{"a":{"b":1.50}}\n{"a":{}}\n{"a":{"b":true}}', {"column": "A.b"}, ["1.50", GAP, "true"]),
        ('{"a.b":"x","c":NaN}\n', {"column": "a.b"}, ["x"]),
        ('{"a":"x\\ud83d"}\n', {"column": "a"}, ["x\ufffd"]),
        ('{"e":[{"t":"x"},{"t":"y"}]}', {"column": "e.t", "complete": True}, [BEGIN, *"xy", END]),
        ('["a","b"]\n["c"]\n', {}, [BEGIN, "a", "b", BEGIN, "c"]),
        ("[12, 3.5,\n-1e3]", {"format": "json"}, ["12", "3.5", "-1e3"]),
        ('Title\n{"a":"x"}\n', {"column": "a", "skip": 1}, ["x"]),
        ("[a]\n{b}\n[a]\n", {}, ["[a]", "{b}", "[a]"]),
        (ZEEK, {"column": "state", "time": "ts"}, ["REJ", "OK", GAP, "S0"]),
        (XES, {}, [BEGIN, "open", "close", BEGIN, "a & b"]),
        (XES, {"column": "org:resource"}, [BEGIN, GAP, "sue", BEGIN, GAP]),
    ],
)
def test_format_is_detected_and_read(read_content, content, options, expected):
    assert list(read_content(content, "data", **options)) == expected


@pytest.mark.parametrize("name", ["data.json", "data.jsonl", "data"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "// export\n" + json.dumps(RECORDS, indent=2).replace("}\n]", "},\n]"),
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_json_layouts_give_one_stream(read_content, content, name):
    assert list(read_content(content, name, column="event")) == ["up", "down", "up"]
    assert list(read_content(content, name, column="n", numeric=True)) == [1, 20.5, GAP]


def test_locations_count_lines_or_letters(read_content):
    assert (
        read_content(json.dumps(RECORDS, indent=1), "a.json", column="event").place(1).number == 6
    )
    assert read_content(XES, "a.xes").place(1).number == 8
    assert read_content(">1\nANNC\n", "a.fa").place(2)[1:] == ("letter", 4)


def test_protein_suffix_decides_the_alphabet(read_content):
    assert list(read_content(">p\nGATNAC\n", "a.faa")) == list("GATNAC")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_every_member_of_a_compressed_file_is_read_or_refused(read_content, compress):
    member = compress(b"a\nb\n")
    assert list(read_content(member + member, "data")) == list("abab")
    corrupt = member[:-12] + b"\xff" + member[-11:]
    for content in member[:-9], member + member[:-9], member + corrupt:
        with pytest.raises(InputError, match="cannot be read to its end"):
            read_content(content, "data")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"a":1}\n{"a":', {"column": "a"}, "line 2: each line must be"),
        ('{"a":{"b":1}}', {"column": "b"}, "there are 'a.b'"),
        ('{"a":1}\n{"a":2}', {}, "`column`: 'a'"),
        ('[\n{"a":1},\n{"a" 2}\n]', {"column": "a"}, "line 3: invalid JSON"),
        ('[\n{"a":1},\n', {"column": "a"}, "not closed"),
        ("ACGT\n", {"format": "fasta"}, "line 1 is not part of a FASTA record"),
        ("@r\nACGT\n+\nII\n", {}, "line 1: .* one quality score"),
        (ZEEK + "1\t2\t3\n", {"column": "state"}, "line 12: the row has 3 cells"),
        (XES[:-20], {}, "invalid XML"),
        ('<?xml version="1.0"?>\n<rss/>', {}, "an XML document that is not XES"),
        ("<!DOCTYPE html>\n<p>", {"column": "a"}, "an HTML page"),
        (b"SQLite format 3\0", {}, "an SQLite database"),
        (b"PK\x03\x04\x14\0", {"column": "a"}, "a ZIP archive"),
        (pickle.dumps([1]), {}, "a Python pickle"),
        (bytes(range(256)) * 2, {}, "binary data in an unknown format"),
        (b"a\n\xe9\n", {}, "line 2: .*`encoding`"),
    ],
)
def test_invalid_or_unsupported_input_is_named(read_content, content, options, message):
    with pytest.raises(InputError, match=f"data: .*{message}"):
        read_content(content, "data", **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "[" * 101 + "]" * 101, "nested deeper"),
        ("a.jsonl", "[" * 50_000 + "]" * 50_000, "nested deeper"),
        ("a.json", "[" * 50_000 + "]" * 50_000, "nested deeper"),
        ("a.xes", '<!DOCTYPE log [<!ENTITY a "aa">]><log>&a;</log>', "entity declarations"),
        ("a.xes", "<log>" + "<list>" * 200, "nesting exceeds"),
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(LimitError, match=f"line 1: .*{message}"):
        read(tmp_path / name)
