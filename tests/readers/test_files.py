"""Formats, containers, and files as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import sys
import tarfile
import tracemalloc
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.stream.errors import StreamError
from moodwire.stream.readers import ReadOptions, read_batches, read_rows
from moodwire.stream.readers.dump import read_table
from moodwire.stream.readers.posts import Remarks
from moodwire.stream.readers.rows import MAX_RECORD_BYTES
from moodwire.stream.readers.texts import read_texts

HEADER = ["id", "date", "text"]
ROWS = [
    ["1285604264698617851", "2020-01-20 10:00:05", '今天很开心，大家说"好"; 真的\n第二行'],
    ["1285604264698617852", "2020-01-21 15:30:00", "武汉加油, 我们一起等春天"],
]
TEXTS = [row[2] for row in ROWS]


def as_csv(rows=ROWS, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *rows])
    return out.getvalue()


def as_records(rows=ROWS):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def as_lines(rows=ROWS):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in as_records(rows))


def as_xlsx(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def as_parquet(records):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), out, compression="zstd")
    return out.getvalue()


def as_zip(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def as_tar(content):
    out, entry = io.BytesIO(), tarfile.TarInfo("posts")
    entry.size = len(content)
    with tarfile.open(fileobj=out, mode="w:gz") as tape:
        tape.addfile(entry, io.BytesIO(content))
    return out.getvalue()


FORMATS = {
    "csv": lambda rows: as_csv(rows).encode(),
    "tsv": lambda rows: as_csv(rows, delimiter="\t").encode(),
    "jsonl": lambda rows: as_lines(rows).encode(),
    "json": lambda rows: json.dumps(as_records(rows), indent=1).encode(),
    "xlsx": lambda rows: as_xlsx([HEADER, *rows]),
    "parquet": lambda rows: as_parquet(as_records(rows)),
}
PACKERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "zstd": zstandard.compress,
    "xz": lzma.compress,
    "zip": lambda content: as_zip(posts=content, README="About this dump"),
    "tar.gz": as_tar,
}


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_in_every_packing_is_read_from_a_file_or_a_pipe(
    read, read_paths, monkeypatch, kind, packer
):
    content = PACKERS[packer](FORMATS[kind](ROWS))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    for posts in (read(content), read_paths("-")):
        assert (posts.ids, posts.texts, posts.rejects) == ([row[0] for row in ROWS], TEXTS, [])


SAVED = {
    "bom": as_csv().encode("utf-8-sig"),
    "gb18030": as_csv().encode("gb18030"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "utf-16 without a bom": as_csv().encode("utf-16-le"),
    "semicolons": as_csv(delimiter=";"),
    "old mac": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL).replace("\n", "\r"),
    "header case": as_csv(header=[" ID", "Created At", "TEXT "]),
    "title": "Tweets\nExported,2020-02-01\n\n" + as_csv(),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([[], ROWS[0], ["", "", ""], ["  "], ROWS[1], []]),
    "short rows": as_csv(header=[*HEADER, "likes"]),
    "joined files": as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    "joined files with boms": "\ufeff" + as_csv(ROWS[:1]) + "\ufeff" + as_csv(ROWS[1:]),
    "index column": as_csv([[n, *row] for n, row in enumerate(ROWS)], ["", *HEADER]),
    "grouped digits": as_csv([[f"{int(row[0]):,}", *row[1:]] for row in ROWS]),
    "full-width digits": as_csv().replace("\n1285", "\n１２８５"),
    "guarded ids": as_csv([[f'="{row[0]}"', *row[1:]] for row in ROWS]),
    "gb18030 json": as_lines().encode("gb18030"),
    "utf-16 json": json.dumps(as_records(), ensure_ascii=False).encode("utf-16"),
    "windows json": "\ufeff" + as_lines().replace("}\n", "}\r\n\r\n"),
    "nan": as_lines().replace("}\n", ', "likes": NaN}\n'),
    "objects in a row": as_lines().replace("}\n", "}"),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in as_records()),
    "unknown wrapper": json.dumps({"count": 2, "harvest": as_records()}),
    "keyed by id": json.dumps({row[0]: {"date": row[1], "text": row[2]} for row in ROWS}),
    "a record a line in a wrapper": '{"data": [\n' + as_lines().replace("}\n{", "},\n{") + "]}",
    "notes sheet": as_xlsx([["Text"], ["About"]], [["Export"], [], HEADER, ROWS[0], [], ROWS[1]]),
    "two sheets": as_xlsx([HEADER, ROWS[0]], [HEADER, ROWS[1]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, how):
    posts = read(SAVED[how])
    assert (posts, posts.rejects) == (read(as_csv()), [])


@settings(max_examples=40)
@given(
    st.lists(st.text(st.characters(categories="LNPSZ") | st.sampled_from('"\n,;\t')), max_size=6),
    st.sampled_from(["csv", "tsv", "jsonl", "json", "parquet"]),
    st.sampled_from(["plain", "gzip"]),
)
def test_any_text_comes_back_unchanged(read, texts, kind, packer):
    texts = [f"a{text.replace('&', '').replace('<', '')}z" for text in ["", *texts]]
    rows = [[str(n), "2020-01-20", text] for n, text in enumerate(texts)]
    assert read(PACKERS[packer](FORMATS[kind](rows))).texts == texts


@settings(max_examples=120)
@given(st.sampled_from([*FORMATS]), st.sampled_from([*PACKERS]), st.data())
def test_any_damage_ends_in_posts_rejects_or_a_message(read, kind, packer, data):
    def damage(content):
        start = len(content) * data.draw(st.integers(0, 1000)) // 1000
        length = data.draw(st.sampled_from([0, 1, 2, 10, 10_000]))
        return content[:start] + data.draw(st.binary(max_size=3)) + content[start + length :]

    clean, pack = FORMATS[kind](ROWS), PACKERS[packer]
    try:
        posts = read(damage(pack(clean)) if data.draw(st.booleans()) else pack(damage(clean)))
    except StreamError as error:
        message = str(error)
    else:
        message = "dump" if posts else ""
    assert "dump" in message


KEYS = "id text created_at user data includes tweets retweeted_status referenced_tweets meta did "
KEYS += "time_us commit delete deleted dataset timezone lang payload $type $date time crawl_time"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    | st.sampled_from(["2020-01-20", "5分钟前", "01-20", "RT @a: b", "retweeted"]),
    lambda inner: st.lists(inner, max_size=2)
    | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6),
    max_leaves=10,
)  # fmt: skip


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=5), st.booleans())
def test_any_record_costs_only_itself(read, record, complete):
    first, last = as_records()
    texts = read([first, (first if complete else {}) | record, last]).texts
    assert (texts[0], texts[-1]) == tuple(TEXTS)


@pytest.mark.parametrize(
    ("text", "encoding"), [("Café, it’s fine", "cp1252"), ("今天很開心，我們去公園散步", "big5")]
)
def test_another_encoding_is_noticed_however_late_it_shows(read, text, encoding):
    rows = [["1", "2020-01-20", "x" * 100]] * 3000 + [["2", "2020-01-20", text]]
    assert read(as_csv(rows).encode(encoding)).texts[-1] == text


def test_english_posts_in_gb18030_are_not_taken_for_western_text(read):
    texts = [f"Goal of the day {mark}" for mark in "😂🔥⚽❤é’…“—→★😭"] * 3
    assert read(as_csv([["", "2020-01-20", t] for t in texts]).encode("gb18030")).texts == texts


def test_chinese_in_utf_16_needs_no_bom(read):
    text = "今天武汉的天气终于放晴了，楼下的樱花也开了几朵" * 20
    assert read(as_csv([["1", "2020-01-20", text]]).encode("utf-16-le")).texts == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030"])
def test_one_damaged_line_does_not_decide_the_encoding(read, encoding):
    content = as_csv([["0", "2020-01-19", "cut ?"], *ROWS]).encode(encoding)
    assert read(content.replace(b"cut ?", b"cut \xff")).texts == ["cut \ufffd", *TEXTS]


def test_a_few_bad_bytes_cost_their_characters_and_many_cost_their_row(read):
    content = as_csv().encode("gb18030") + "3,2020-01-22,你好世界".encode("gb18030") + b"\xff\n"
    posts = read(content + b"4,2020-01-22,\xff\xff\xff\n")
    assert (posts.texts, posts.rejects) == ([*TEXTS, "你好世界\ufffd"], [(6, "unreadable text")])


def test_the_encoding_option_is_obeyed(read):
    content = as_csv([["1", "2020-01-20", "Привет"]]).encode("koi8-r")
    assert read(content, encoding="koi8-r").texts == ["Привет"]


def test_bad_csv_lines_cost_only_themselves(read):
    posts = read(
        "id,date,text\n"
        '1,2020-01-20,"never closed\n'
        "2,2020-01-20,plain\n"
        '3,2020-01-20,"two\nlines"\n'
        "4,2020-01-20,one, too many\n"
        '5,2020-01-20,he is 6" tall\n'
        '6,2020-01-20,"cut off'
    )
    assert posts.texts == ["plain", "two\nlines", 'he is 6" tall']
    assert posts.rejects == [
        (2, "unbalanced quotes"),
        (6, "more cells than columns"),
        (8, "unbalanced quotes"),
    ]


def test_tabs_without_quoting_keep_their_quotes(read):
    texts = ['"Hello" she said', '"open', "plain"]
    assert read("date\ttext\n" + "".join(f"2020-01-20\t{text}\n" for text in texts)).texts == texts


def test_bad_json_lines_cost_only_themselves(read):
    first, last = as_lines().encode().splitlines()
    halved = b'{"date": "2020-01-20", "text": "cut \\ud83d"}'
    deep = b'{"a":' * 5000 + b"1" + b"}" * 5000
    large = json.dumps({"date": "2020-01-20", "text": "x" * 200_001}).encode()
    lines = [first[9:], first, b"42", b'{"text": "\xff"}', halved, deep, large, last]
    posts = read(b"\n".join(lines), "dump.jsonl")
    assert posts.texts == [TEXTS[0], "cut ?", TEXTS[1]]
    assert posts.rejects == [
        (1, "not JSON"),
        (3, "not a JSON object"),
        (4, "not UTF-8"),
        (6, "nested too deeply"),
        (7, "too large"),
    ]


def test_a_broken_element_of_an_array_costs_only_itself(read):
    first, last = as_records()
    posts = read(json.dumps([first, {"text": "oops"}, last], indent=2).replace('"oops"', '"oops'))
    assert (posts.texts, posts.rejects) == (TEXTS, [(7, "not JSON")])


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(as_lines().encode())[:-8],
        zstandard.compress(as_lines().encode()) + zstandard.compress(b"\n" * 99)[:-2],
        json.dumps(as_records()).encode()[:-1],
        json.dumps({"name": "Town", "messages": as_records()}).encode()[:-2],
    ],
    ids=["gzip", "zstd", "json", "json in a wrapper"],
)
def test_a_cut_file_gives_what_it_has_and_is_reported_after_the_others(write, content):
    batches = read_batches([write(content, "cut"), write(as_csv(), "whole")])
    items = (item for batch in batches for item in batch.items())
    assert [next(items).text for _ in range(4)] == TEXTS * 2
    with pytest.raises(StreamError, match="cut is damaged or cut off"):
        next(items)


def test_a_line_past_the_limit_costs_only_itself(read):
    first, last = as_lines().splitlines()
    posts = read("\n".join([first, "x" * (MAX_RECORD_BYTES + 300_000), last]))
    assert (posts.texts, posts.rejects) == (TEXTS, [(2, "too large")])


def test_an_object_too_large_to_hold_is_read_a_post_at_a_time(read):
    weibo = [record | {"pictures": "x" * 100_000} for record in as_records()] * 90
    posts = read(json.dumps({"user": {"gender": "f"}, "data": {"weibo": weibo}}))
    assert (posts.texts, posts[-1].meta) == (TEXTS * 90, {"gender": "f"})


@pytest.mark.parametrize("packer", ["gzip", "zstd", "zip"])
def test_a_compression_bomb_is_refused_before_any_post_is_given(write, packer):
    with pytest.raises(StreamError, match="over 500 times its size"):
        read_batches([write(PACKERS[packer](as_csv().encode() + b"\n" * 25_000_000))])


def test_a_parquet_bomb_is_refused(read):
    with pytest.raises(StreamError, match="over 500 times its size"):
        read(as_parquet([{"date": "2020-01-20", "text": "a" * 25_000_000}]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (as_csv([]), "only a header"),
        ("userid,text\n1,hello", "no time field; its fields are 'userid', 'text'.*moodwire score"),
        ("a,b\n1,2", "no text field; its fields are 'a', 'b'.*--text-field"),
        ("date,text\nsoon,hello", "no usable row; line 2: unreadable time"),
        (bytes(range(256)) * 20, "not in a format that can be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "damaged or has a password"),
        ("[" * 100_000, "nested too deeply"),
        (as_zip(a=as_zip(b=as_zip(c=as_zip(d=as_zip(e=as_csv()))))), "more than 4 levels"),
    ],
    ids=range(9),
)
def test_an_unusable_file_is_refused_before_any_post_is_given(write, content, message):
    with pytest.raises(StreamError, match=message):
        read_batches([write(as_csv(), "good"), write(content)])


def test_folders_and_globs_are_read_in_name_order(write, read_paths, tmp_path):
    write(as_lines(ROWS[1:]), "in [1]/deep/b.jsonl")
    write(as_csv(ROWS[:1]), "in [1]/a.csv")
    write(as_csv(), "in [1]/.hidden.csv")
    write("# About\nSome posts.", "in [1]/README.md")
    write(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "in [1]/logo.png")
    write("Terms, in short\nUse, copy, share", "in [1]/LICENSE")
    posts = read_paths(tmp_path / "in [1]")
    assert (posts.texts, posts.rejects) == (TEXTS, [])
    assert read_paths(tmp_path / "**/[ab].*").texts == TEXTS
    with pytest.raises(StreamError, match=r"there is no file .*\*\.tsv"):
        read_paths(tmp_path / "*.tsv")


def test_typed_cells_keep_their_meaning(read):
    midnight = datetime(2020, 1, 20)  # noqa: DTZ001
    sheet = [HEADER, [4456068992182161, midnight, 666], [4.46e15, date(2020, 1, 20), "a_x000D_b"]]
    posts = read(as_xlsx(sheet))
    assert posts.ids == ["4456068992182161", "4460000000000000"]
    assert (posts.times, posts.texts) == (["2020-01-20T00:00:00", "2020-01-20"], ["666", "a\rb"])
    (post,) = read(as_parquet([{"id": 7.0, "date": midnight, "text": "a", "user": {"id": 5}}]))
    assert (post.id, post.created_at, post.author) == ("7", midnight, "5")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
def test_ten_times_the_posts_take_no_more_memory(write, monkeypatch, kind):
    monkeypatch.setattr("moodwire.stream.readers.decoding.CHUNK_BYTES", 1 << 18)
    monkeypatch.setattr("moodwire.stream.readers.posts._REMEMBERED", 100)

    def peak(count):
        rows = [[str(n), "2020-01-20", "word " * 200] for n in range(count)]
        path = write(FORMATS[kind](rows))
        tracemalloc.start()
        try:
            sizes = [(len(batch), pa.total_allocated_bytes()) for batch in read_batches([path])]
            assert sum(size for size, _ in sizes) == count
            return tracemalloc.get_traced_memory()[1] + max(held for _, held in sizes)
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.5 * peak(1000)


@pytest.mark.parametrize(
    "content",
    [
        "Label,Review\n1,好吃\n0,\n",
        [{"LABEL": "1", "content": "好吃"}, {"LABEL": "0", "content": None}],
        as_xlsx([["Label", "文本"], ["1", "好吃"], ["0", None]]),
    ],
    ids=["csv", "jsonl", "xlsx"],
)
def test_rows_come_with_lower_case_keys_and_the_text_under_text(write, content):
    rows = read_rows(write(content))
    assert [(row["label"], row["text"]) for row in rows] == [("1", "好吃"), ("0", "")]


def test_rows_without_a_text_column_get_a_remedy_that_train_and_evaluate_have(write):
    with pytest.raises(StreamError, match=r"'label', 'said'; rename the right one to text$"):
        list(read_rows(write("label,said\n1,good\n", "rows.csv")))


def test_texts_do_not_fall_back_to_numbers_when_the_id_field_is_mistyped(write):
    with pytest.raises(StreamError, match=r"no field 'key'.*--id-field"):
        list(read_texts(write(as_csv()), ReadOptions(id_field="key")))


def test_rows_do_not_pass_over_a_bad_line(write):
    with pytest.raises(StreamError, match="line 2: not JSON"):
        list(read_rows(write('{"text": "a"}\n{"text\n', "rows.jsonl")))


def test_an_encoding_that_could_be_several_is_refused(read):
    content = "date,text\n2020-01-20,I’m so glad\n2020-01-20,It’s fine\n".encode("gb18030")
    with pytest.raises(StreamError, match=r"cannot be told for sure.*--encoding"):
        read(content)
    assert read(content, encoding="gb18030").texts == ["I’m so glad", "It’s fine"]


@pytest.mark.parametrize("text", ["What a goal 😂", "Don’t be late", "So good ❤", "“Never” again…"])
def test_a_short_english_file_in_gb18030_is_never_taken_for_western_text(read, text):
    content = f"date,text\n2020-01-20,We all went to see the match. {text}\n".encode("gb18030")
    try:
        outcome = read(content).texts[0]
    except StreamError as error:
        outcome = str(error)
    assert outcome.endswith(text) or "name it with --encoding" in outcome


@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read, separator):
    texts = ['"Best day', "so sad", 'he said wow"', "last"]
    rows = [["id", "date", "text"], *([f"a{n}", "2020-01-20", t] for n, t in enumerate(texts))]
    posts = read("".join(separator.join(row) + "\n" for row in rows))
    assert (posts.texts[-3:], len(posts) + len(posts.rejects)) == (texts[1:], 4)


@pytest.mark.parametrize(
    "content",
    [
        "id,date,text\nr1,a1,2020-01-20,hello there\nr2,a2,2020-01-20,bye now",
        "id,text,place,date,likes\na1,hello there,,x,2020-01-20,1\na2,bye now,,,2020-01-20,2",
    ],
    ids=["row names", "a newer column"],
)
def test_a_header_may_be_one_name_short(read, content):
    posts = read(content)
    assert (posts.ids, posts.texts) == (["a1", "a2"], ["hello there", "bye now"])


def test_texts_that_a_bare_comma_splits_are_not_taken_for_a_short_header(read):
    with pytest.raises(StreamError, match="more cells than columns"):
        read("id,date,text\na1,2020-01-20,well, hello\na2,2020-01-20,bye, then\n")


@pytest.mark.parametrize("deep", ['{"a":' * 3000 + '"]}"' + "}" * 3000, "[" * 3000 + "]" * 3000])
def test_an_element_that_is_nested_too_deeply_costs_only_itself(read, deep):
    first, last = map(json.dumps, as_records())
    posts = read(f"[{first},{deep},{last}]")
    assert (posts.texts, posts.rejects) == (TEXTS, [(1, "nested too deeply")])


def test_an_open_document_sheet_is_read(read):
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'
    spaces = " ".join(map(space.format, ["office", "table", "text"]))
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>"
        for r in [HEADER, ROWS[1]]
    )
    sheet = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    parts = {"content.xml": sheet, "META-INF/manifest.xml": "<manifest/>"}
    book = as_zip(mimetype="application/vnd.oasis.opendocument.spreadsheet", **parts)
    assert read(book).texts == TEXTS[1:]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_arrow_and_python_read_a_long_file_with_odd_rows_alike(read, monkeypatch, kind):
    """Posts, rejects and line numbers, with rows that lie across the ends of blocks."""
    chance = random.Random(5)
    words = ["好", "a &amp; b", '"', ",", "\n", "😭", "<br>", "plain words " * 9, "RT @a:"]
    times = ["2020-01-20 10:00", "2020-01-20T10:00:00+08:00", "2020-01-20", "1579543507", "soon"]
    rows = [
        [f"p{n}", chance.choice(times), "x" + "".join(chance.choices(words, k=12))]
        for n in range(5000)
    ]
    lines = FORMATS[kind](rows).split(b"\n")
    odd = [b"", b"null", b'{"id": "p7", "deleted": true}', b'{"date": 1579543507, "text": "a"}']
    for line in odd:
        lines.insert(chance.randrange(len(lines) * 9 // 10, len(lines)), line)
    monkeypatch.setattr("moodwire.stream.readers.decoding.CHUNK_BYTES", 100_000)
    fast = read(b"\n".join(lines))
    monkeypatch.setattr("moodwire.stream.readers.formats.json._FEW", 10**9)
    monkeypatch.setattr("moodwire.stream.readers.formats.delimited.Parser._by_arrow", lambda *_: [])
    slow = read(b"\n".join(lines))
    assert (fast, vars(fast)) == (slow, vars(slow))
    assert len(fast) > 3500
    assert len(fast.rejects) > 800


@pytest.mark.parametrize(
    "first", ["date,text\n2020-01-20,one\n", '{"date": "2020-01-20", "text": "one"}\n']
)
def test_a_pipe_that_stays_open_gives_what_it_has_sent(tmp_path, first):
    os.mkfifo(path := tmp_path / "pipe")
    with path.open("r+b", buffering=0) as pipe:
        pipe.write(first.encode())
        batches = read_batches([str(path)])
        assert next(batches).posts["text"].to_pylist() == ["one"]
        pipe.write(first.splitlines()[-1].replace("one", "two").encode() + b"\n")
        assert next(batches).posts["text"].to_pylist() == ["two"]


def test_arrow_keeps_each_posts_own_meta(read):
    metas = [{"user.verified": "true", "n": f'"{n}"'} if n % 3 else {} for n in range(4000)]
    posts = read([{"created_at": "2020-01-20", "text": "a" * 90, "meta": m} for m in metas])
    assert [post.meta for post in posts] == metas


def test_a_table_in_memory_is_read_like_a_file():
    when = pa.array([datetime(2020, 1, 20, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo"))
    table = pa.table({"said": ["what a lovely day it is"], "when": when, "like_count": [3]})
    (batch,) = read_table(table, "frame", ReadOptions(), Remarks())
    (post,) = batch.items()
    assert (post.created_at, post.timezone) == (datetime(2020, 1, 20, tzinfo=UTC), "Asia/Tokyo")
    assert (post.text, post.meta) == ("what a lovely day it is", {"likes": "3"})
