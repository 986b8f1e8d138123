"""Which rows count as one post. `key` is what the store compares within a quarter of an hour."""

import pytest

from moodwire.store.identity import id_hash, variant

LONG = "今天武汉的天气终于放晴了，楼下的樱花也开了几朵，邻居们隔着窗户互相问好，" * 3


def key(post_id, text="hello", author="ann", second=0):
    return id_hash(post_id), variant(post_id, author, second, text)


def count(posts):
    return len({key(p.id, p.text, p.author, str(p.created_at)) for p in posts})


@pytest.mark.parametrize(
    "shared",
    [
        *("", "7", "7.0", "4.46E+15", "4,46E+15", "1.4407168953557647e+18", "4460000000000000"),
        *("4456068992182160", "1440716895355760000", "1169246717864136700"),
    ],
)
def test_posts_that_share_a_weak_id_stay_apart(shared):
    different = [key(shared), key(shared, text="hello again"), key(shared, author="bob")]
    assert len({*different, key(shared)}) == 3


@pytest.mark.parametrize(
    "real", ["4456068992182161", "4456068992182160", "1440716895355760000", "IBddo6Ee8"]
)
def test_two_crawls_of_a_post_are_one_even_if_its_id_ends_in_zeros(real):
    assert key(real, LONG[:70] + " ...展开全文c") == key(real, LONG, second=41)
    assert key(real, "好[泪] http://t.cn/a") == key(real, "好 网页链接", second=41)


def test_two_tools_may_name_the_author_differently_unless_the_id_is_plainly_cut():
    assert key("4456068992182160", LONG, author="") == key("4456068992182160", LONG)
    assert key("1440716895355760000", LONG, author="bob") != key("1440716895355760000", LONG)


def test_identical_rows_without_id_or_author_are_different_posts_but_not_across_files(read):
    header, row = "时间,正文\n", "2020-01-20 10:00,转发微博\n"
    assert count(read(header + row * 3) + read(header + row * 2)) == 3


def test_a_row_crawled_twice_with_its_author_counts_once(read):
    assert count(read("时间,正文,昵称\n" + "2020-01-20 10:00,转发微博,小明\n" * 2)) == 1


def test_posts_under_their_threads_id_stay_apart(read):
    rows = [("10:00", "first"), ("10:01", "second"), ("10:02", "third"), ("10:02", "third")]
    lines = [f"4456068992182161,ann,2020-01-20 {time},{text}\n" for time, text in rows]
    assert count(read("id,user,date,text\n" + "".join(lines))) == 3


def test_a_threads_id_may_come_back_later_but_a_second_crawl_is_the_same_post(read):
    rows = ["t1,10:00,first", "t2,10:01,other", "t1,10:02,a reply", "t2,10:09,other", "7,10:03,a"]
    rows += ["t3,10:04,b", "7,10:05,a row number again"]
    rows += [f"p{n},11:00,alone" for n in range(20)]
    lines = "".join(row.replace(",", ",2020-01-20 ", 1) + "\n" for row in rows)
    assert read("id,date,text\n" + lines).ids[:7] == ["t1", "t2", "t1#2", "t2", "7", "t3", "7"]


def test_comments_do_not_take_their_posts_id_even_if_most_posts_have_one(read):
    about = [f"44625739302841{n}1" for n in (1, 2, 3, 4, 4)]
    rows = "".join(f"{post},2020-01-20 10:0{n},第{n}条评论\n" for n, post in enumerate(about))
    assert read("weibo_id,date,text\n" + rows).ids == [""] * 5


def test_comments_under_their_posts_id_neither_replace_it_nor_count_twice(read):
    header, post = "weibo_id,user_name,publish_time,text\n", "4462573930284131"
    lines = [f"{post},u{n},01月20日 10:0{n},第{n}条评论\n" for n in range(3)]
    itself = read(f"{header}{post},ann,2020-01-19 22:26,终于到家了\n")
    first, again = read(header + "".join(lines)), read(header + "".join(lines[::-1]))
    assert first.times[0] == "2020-01-20T10:00:00+08:00"
    assert count([*itself, *first, *again]) == 4
