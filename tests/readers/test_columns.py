"""Columns are chosen by what they hold."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from moodwire.stream.errors import StreamError
from moodwire.stream.readers import ReadOptions, read_texts

WORDS = "we waited all morning for a train that never came and nobody said why".split()
CHINESE = "今天 排队 很久 终于 买到 口罩 大家 都要 平安 回家".split()
PROSE = "the queue went twice around the block"


def generated(chance):
    """A dump's columns by their usual names, with some that could be mistaken for them."""
    count = chance.choice([12, 40, 300])
    words, space = chance.choice([(WORDS, " "), (CHINESE, "")])
    start = datetime(2020, 1, 1, tzinfo=UTC)
    times = [start + timedelta(seconds=chance.randrange(10**7)) for _ in range(count)]
    spell = chance.choice(
        [datetime.isoformat, lambda t: int(t.timestamp()), "{:%Y/%m/%d %H:%M}".format]
    )
    handle = chance.choice(["user_{}".format, lambda n: str(5_000_000_000 + n)])
    authors = [chance.randrange(count // 3) for _ in range(count)]
    needed = {
        "id": [str(4_460_000_000_000_001 + 7919 * 10 * n) for n in range(count)],
        "created_at": list(map(spell, times)),
        "text": [space.join(chance.choices(words, k=chance.randint(4, 20))) for _ in times],
        "author": list(map(handle, authors)),
    }
    others = {
        "views": [chance.randrange(500) for _ in times],
        "url": [f"https://example.org/{n}" for n in range(count)],
        "device": chance.choices(["iPhone 13", "Android", "Web App"], k=count),
        "verified": chance.choices([True, False], k=count),
        "crawl_time": ["2020-06-01 12:00:00"] * count,
        "user_created": [f"2012-03-{1 + author % 28:02} 08:00:00" for author in authors],
        "user_bio": [f"I write about {WORDS[author % 9]} and more" for author in authors],
    }
    return needed | {name: values for name, values in others.items() if chance.random() < 0.35}


def saved(columns, as_json):
    rows = list(zip(*columns.values(), strict=True))
    if as_json:
        return [dict(zip(columns, row, strict=True)) for row in rows]
    csv.writer(out := io.StringIO()).writerows([columns, *rows])
    return out.getvalue()


def test_renamed_and_shuffled_columns_give_the_same_posts_or_a_refusal(read):
    same, refusals = 0, []
    for seed in range(60):
        chance = random.Random(seed)
        columns, as_json = generated(chance), seed % 2
        expected = read(saved(columns, as_json))
        assert (expected.ids, expected.authors) == (columns["id"], columns["author"])
        names = chance.sample(list(columns), len(columns))
        renamed = {f"q{chance.randrange(10**6)}": columns[name] for name in names}
        try:
            posts = read(saved(renamed, as_json))
        except StreamError as error:
            refusals.append(str(error))
        else:
            assert [post[:4] for post in posts] == [post[:4] for post in expected], seed
            same += 1
    assert same >= 15
    assert all("-field" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("comment,full_content,date", "13,{},2020-01-20"),
        ("text,said,date", "https://example.org/a,{},2020-01-20"),
        (
            "user_description,link_text,caption,date",
            "all about me and my cats,read on here,{},2020-01-20",
        ),
        ("cleaned_post,raw_post,date", "queue went twice block,{},2020-01-20"),
        ("texte,jour", "{},2020-01-20"),
    ],
)
def test_numbers_links_and_other_peoples_words_are_not_the_text(read, header, row):
    assert read(f"{header}\n{row.format(PROSE)}").texts == [PROSE]


def test_a_row_of_totals_does_not_hide_the_id_or_the_author(read):
    rows = "".join(f"128560426469861785{n},2020-01-20,fan_{n % 2},{PROSE} {n}\n" for n in range(3))
    posts = read(f"a,b,c,d\n{rows}Total of all,,,\n")
    assert (posts.ids[0], posts.authors[0]) == ("1285604264698617850", "fan_0")


def test_a_table_without_a_header_loses_no_row(read):
    assert read(f"2020-01-20 10:00,{PROSE}\n2020-01-20 11:00,{PROSE} again\n").lines == [1, 2]


@pytest.mark.parametrize(
    ("others", "values"),
    [
        ("scraped_time", "2021-05-05 10:00"),
        ("account_created_time", "2011-05-05 10:00"),
        ("updated_at", "2020-02-05 10:00"),
        ("timestamp", "2021-05-05 10:00"),
        ("time", "3 days ago"),
        ("created_at", "2020-01-20"),
    ],
)
def test_the_posts_own_exact_time_is_preferred(read, others, values):
    posts = read(f"{others},date_posted,text\n{values},2020-01-20 10:00,hello")
    assert posts.times == ["2020-01-20T10:00:00"]


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (f"a,b,date\n{PROSE},and then it began to rain on us all,2020-01-20", "text_field"),
        (f"a,b,text\n2020-01-20 10:00,2020-03-01 09:00,{PROSE}", "time_field"),
    ],
)
def test_two_readings_that_are_about_as_good_name_the_option(read, content, option):
    with pytest.raises(StreamError, match=r"'a' or 'b'|'b' or 'a'") as refusal:
        read(content)
    assert f"--{option.replace('_', '-')}" in str(refusal.value)
    assert len(read(content, **{option: "a"})) == 1


def test_the_summary_names_the_columns_and_an_author_that_was_not_taken(read):
    rows = "".join(f"2020-01-20,hello {n},fan_{n % 2}\n" for n in range(4))
    posts = read("date,text,who\n" + rows)
    assert "text text; time date; id none; author none" in posts.remarks
    assert "If 'who' is the author, name it with --author-field" in posts.remarks
    assert read("date,text,who\n" + rows, author_field="who").authors[:2] == ["fan_0", "fan_1"]


def test_an_empty_option_says_that_there_is_no_such_column(read):
    (post,) = read("id,user,date,text\na,b,2020-01-20,hello", id_field="", author_field="")
    assert (post.id, post.author) == ("", "")


def test_comments_take_neither_the_text_nor_the_id_of_what_they_are_about(read):
    rows = "".join(f"v1,How to bake,{PROSE},remark number {n},2020-01-20\n" for n in range(8))
    posts = read("video_id,title,content,comment,date\n" + rows)
    assert (posts.texts, set(posts.ids)) == ([f"remark number {n}" for n in range(8)], {""})


def test_a_comment_does_not_get_the_time_of_its_video(read):
    rows = "".join(f"2020-01-01 09:00,so good {n},2020-01-02 10:0{n}\n" for n in range(3))
    with pytest.raises(StreamError, match=r"'video_published_at' or 'date'.*--time-field"):
        read("video_published_at,text,date\n" + rows)


def test_a_comment_does_not_get_the_title_of_its_video(read):
    rows = "".join(f"c{n},Baking part {n},so good {n},2020-01-20\n" for n in range(2))
    assert read("comment_id,video_title,text,date\n" + rows).texts == ["so good 0", "so good 1"]


def test_a_label_with_a_telling_name_is_not_the_text(read):
    video = {"id": "7", "desc": PROSE, "createTime": 1595346916, "textLanguage": "zh-Hans"}
    video |= {"post_status": "Public", "author": {"id": "1", "followingCount": 3}}
    assert read([video]).texts == [PROSE]


def test_an_id_that_repeats_gives_way_to_one_that_does_not(read):
    rows = "".join(f"4800000000000001,r{n},2020-01-20,remark {n}\n" for n in range(3))
    assert read("mid,review_id,date,text\n" + rows).ids == ["r0", "r1", "r2"]


def test_counts_are_kept_as_whole_numbers_and_keep_all_keeps_the_rest(read):
    rows = (
        '正文,时间,点赞数,转发,评论数,粉丝数,设备\n你好,2020-01-20,1.2万,"1,234",评论,3K,"a""b"\n'
    )
    counts = {"likes": "12000", "reposts": "1234", "followers": "3000"}
    assert read(rows)[0].meta == counts
    written = {"点赞数": "1.2万", "转发": "1,234", "评论数": "评论", "粉丝数": "3K", "设备": 'a"b'}
    assert read(rows, keep_all=True)[0].meta == counts | written
    nested = {"text": "a", "date": "2020-01-20", "user": {"id": 1, "tags": ["x", "y"]}}
    assert json.loads(read([nested], keep_all=True)[0].meta["user.tags"]) == ["x", "y"]


def test_a_list_of_accounts_beside_the_posts_is_skipped(write, read_paths, tmp_path):
    write("date,text\n2020-01-20,hello", "in/posts.csv")
    write(
        f"name,description,created_at,friends_count\nAnn Lee,{PROSE},2010-01-01,4", "in/users.csv"
    )
    posts = read_paths(tmp_path / "in")
    assert (posts.texts, "users.csv" in posts.remarks) == (["hello"], True)


@pytest.mark.parametrize(
    "content",
    [
        ",0\n0,the train was late\n1,so was the bus\n",
        "0,1\n7,the train was late\n9,so was the bus\n",
        "ann;the train was late;3;0\nbo;so was the bus;https://example.org/1;4\n",
    ],
    ids=["a pandas series", "a pandas table", "no header"],
)
def test_a_row_of_data_is_not_taken_for_the_header(write, content):
    tables = read_texts(write(content, "dump.csv"), ReadOptions())
    texts = [text for table in tables for text in table["text"].to_pylist()]
    assert texts == ["the train was late", "so was the bus"]


@pytest.mark.parametrize(
    ("written", "count"), [("10+", "10"), ("1千+", "1000"), ("1.2w", "12000"), ("1.20E+03", "1200")]
)
def test_a_rounded_count_is_no_text(read, written, count):
    (post,) = read([{"desc": "好吃", "time": 1595346916, "comment_count": written}])
    assert (post.text, post.meta) == ("好吃", {"replies": count})


def test_a_unix_time_overrules_the_platforms_zone(read):
    row = "id,timestamp,unix_timestamp,body,retweet_count\na,2020-07-21 {}:55:16,1595346916,Hi,0\n"
    for hour in (17, 15):
        posts = read(row.format(hour))
        assert posts.times == ["2020-07-21T15:55:16+00:00"]
        assert "time unix_timestamp;" in posts.remarks


def test_a_channels_negative_id_is_an_author_and_a_posts_id_is_not(read):
    rows = "".join(f"{PROSE} {n},{-1001000 - n % 2},2020-01-20 10:0{n}\n" for n in range(4))
    assert read("a,b,c\n" + rows).authors == ["-1001000", "-1001001"] * 2
    rows = "".join(f"c{n},1s3x{n % 2},2020-01-20,{PROSE}\n" for n in range(4))
    assert "--author-field" not in read("comment_id,post_id,date,body\n" + rows).remarks


def test_excels_error_is_neither_an_author_nor_a_text(read):
    posts = read("user,date,text\n#NAME?,2020-01-20,hello\nann,2020-01-20,#NAME?\n")
    assert (posts.authors, posts.rejects) == ([""], [(3, "no text")])
