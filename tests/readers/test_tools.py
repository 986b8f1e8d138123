"""Posts of our own writing, in the layouts of the tools that people collect with."""

import json

import pytest

from moodwire.stream.errors import StreamError

V1_TIME = "Tue Jul 21 15:55:16 +0000 2020"
V2_TIME = "2020-07-21T15:55:16.000Z"
UTC_TIME = "2020-07-21T15:55:16+00:00"
TEA = "Tea &amp; cake"
TWEET_ID = "1285604264698617858"


def test_weibo_search_csv_gives_author_region_repost_and_shanghai_time(read):
    first, second = read(
        "\ufeffid,bid,user_id,用户昵称,微博正文,发布位置,评论数,发布时间,retweet_id\n"
        "4764828906555869,LrcuKrvtP,1000,小明,天晴了[太阳],武汉,3,2022-05-03 00:00,\n"
        "4764828906817934,LrcuKsBEG,1001,小红,同意,,0,2022-05-03 00:01,4764828906555869\n"
    )
    assert (first.id, first.text, first.author) == ("4764828906555869", "天晴了[太阳]", "1000")
    assert (first.created_at.isoformat(), first.timezone) == (
        "2022-05-03T00:00:00+08:00",
        "Asia/Shanghai",
    )
    assert [(p.is_repost, p.meta) for p in (first, second)] == [
        (False, {"region": "武汉"}),
        (True, {}),
    ]


def test_weibo_crawler_csv_does_not_take_mentions_for_the_author(read):
    (post,) = read(
        "id,正文,日期,@用户,完整日期,是否原创,源微博正文\n"
        '5106121943814622\t,"第一行\n第二行",2024-11-29,小红,2024-11-29 18:56:41,False,原文\n'
    )
    assert (post.id, post.text, post.author) == ("5106121943814622", "第一行\n第二行", "")
    assert (post.created_at.isoformat(), post.is_repost) == ("2024-11-29T18:56:41+08:00", True)


def test_weibo_crawler_json_gives_its_posts_the_users_gender(read):
    weibo = [
        {"id": 5106121943814622, "bid": "P2z", "text": "早", "created_at": "2024-11-29T08:00:00"}
    ]
    (post,) = read(json.dumps({"user": {"id": "7", "gender": "f"}, "weibo": weibo}, indent=2))
    assert (post.id, post.author, post.meta) == ("5106121943814622", "7", {"gender": "f"})


def test_weibo_api_reply_keeps_emoticons_from_its_html(read):
    text = (
        '想家了<span class="url-icon"><img alt="[泪]" src="a.png" /></span><br />'
        '<a href="/s"><span class="surl-text">#过年#</span></a> 1 &lt; 2 &amp;amp;'
    )
    mblog = {
        "mid": "4462573930284131",
        "created_at": "Sun Jan 19 22:26:00 +0800 2020",
        "text": text,
        "region_name": "发布于 湖北",
        "user": {"id": 9, "gender": "m"},
    }
    reply = {"ok": 1, "message": "ok", "data": {"cards": [{"card_group": [{"mblog": mblog}]}]}}
    (post,) = read([reply])
    assert post.text == "想家了[泪]\n#过年# 1 < 2 &amp;"
    assert (post.author, post.meta) == ("9", {"region": "湖北", "gender": "m"})


def test_the_time_of_writing_is_preferred_to_other_times(read):
    spider = {"_id": "1", "mblogid": "M", "crawl_time": 1684048577, "content": "好"}
    media = {"note_id": "2", "content": "好", "create_time": 1782897813}
    assert read(
        [
            spider | {"created_at": "2022-10-01 21:16:34"},
            media | {"create_date_time": "2026-07-01 09:23:33+08:00"},
        ]
    ).times == ["2022-10-01T21:16:34+08:00", "2026-07-01T09:23:33+08:00"]


def test_a_column_of_comment_counts_is_not_taken_for_the_text(read):
    assert read("评论,微博正文,时间\n12,你好,2020-01-20\n3,,2020-01-20\n").texts == ["你好"]


def test_comments_do_not_take_the_id_or_text_of_their_post(read):
    posts = read("微博id,微博正文,评论内容,评论时间\n4462573930284131,原文,加油,2020-01-20 10:00\n")
    assert (posts.ids, posts.texts) == ([""], ["加油"])


def test_twitter_stream_gives_whole_texts_and_deletions(read):
    whole = {"text": "A long…", "extended_tweet": {"full_text": "A long tale &amp;amp; more"}}
    tweet = {"created_at": V1_TIME, "id": 1285604264698617900, "id_str": TWEET_ID, "lang": "en"}
    posts = read(
        [
            tweet | whole | {"user": {"id_str": "5", "location": "Leeds"}, "retweeted": True},
            {"limit": {"track": 3}},
            tweet | {"id_str": "77", "text": "RT @ann: A long…", "retweeted_status": whole},
            {"delete": {"status": {"id": 1, "id_str": "42"}}},
        ]
    )
    assert posts.texts == ["A long tale &amp; more", "RT @ann: A long tale &amp; more"]
    assert [post.is_repost for post in posts] == [False, True]
    assert (posts[0].author, posts[0].lang, posts[0].meta) == ("5", "en", {"region": "Leeds"})
    assert (posts.ids[0], posts.times[0]) == (TWEET_ID, UTC_TIME)
    assert (posts.deleted, posts.rejects) == (["42"], [])


def test_twitter_page_completes_retweets_and_does_not_count_its_includes(read):
    def tweet(number, text, kind):
        references = [{"type": kind, "id": "9"}]
        return {"id": number, "created_at": V2_TIME, "text": text, "referenced_tweets": references}

    page = {
        "data": [tweet("1", "RT @ann: The who…", "retweeted"), tweet("2", "So true", "quoted")],
        "includes": {"tweets": [{"id": "9", "created_at": V2_TIME, "text": "The whole of it"}]},
    }
    posts = read([page, {"meta": {"result_count": 0}}])
    assert posts.texts == ["RT @ann: The whole of it", "So true"]
    assert ([post.is_repost for post in posts], posts.rejects) == ([True, False], [])


@pytest.mark.parametrize(
    "content",
    [
        "window.YTD.tweets.part0 = "
        + json.dumps(
            [{"tweet": {"id_str": TWEET_ID, "created_at": V1_TIME, "full_text": TEA}}], indent=2
        ),
        [{"id": int(TWEET_ID), "date": UTC_TIME, "rawContent": TEA, "renderedContent": "x"}],
        [{"data": {"id": TWEET_ID, "author_id": "1", "created_at": V2_TIME, "text": TEA}}],
        f'"4","{TWEET_ID}","Tue Jul 21 08:55:16 PDT 2020","NO_QUERY","ann","{TEA}"\n',
        f"id,conversation_id,date,time,timezone,tweet\n"
        f"{TWEET_ID},1,2020-07-21,17:55:16,+0200,{TEA}",
        [{"_id": {"$oid": "5f"}, "id": TWEET_ID, "created_at": {"$date": V2_TIME}, "text": TEA}],
    ],
    ids=["archive", "snscrape", "stream v2", "sentiment140", "twint", "mongoexport"],
)
def test_other_twitter_layouts_give_the_same_post(read, content):
    (post,) = read(content)
    assert (post.id, post.text, post.created_at.timestamp()) == (TWEET_ID, "Tea & cake", 1595346916)


def test_mastodon_html_becomes_text_and_its_language_setting_is_ignored(read):
    status = {"id": "1", "created_at": V2_TIME, "spoiler_text": "", "lang": "de", "reblog": None}
    said = {"content": '<p><a href="x">@<span>bo</span></a> hi</p><p>it&#39;s late</p>'}
    posts = read(json.dumps([status | said, status | {"id": "2", "content": "", "reblog": said}]))
    assert posts.texts == ["@bo hi\nit's late"] * 2
    assert [(post.lang, post.is_repost) for post in posts] == [("", False), ("", True)]


def test_saved_jetstream_gives_posts_at_the_servers_time(read):
    def commit(operation, collection="app.bsky.feed.post", **record):
        record = {"createdAt": "1999-01-01T00:00:00Z", "langs": ["de"], **record}
        change = {"operation": operation, "collection": collection, "rkey": "k", "record": record}
        return {"did": "did:plc:a", "time_us": 1595346916000000, "kind": "commit", "commit": change}

    posts = read(
        [
            commit("create", "app.bsky.feed.like"),
            commit("create", text="a &amp; <br>"),
            commit("create", text=""),
            commit("delete"),
        ]
    )
    uri = "at://did:plc:a/app.bsky.feed.post/k"
    assert (posts.ids, posts.texts, posts.times) == ([uri], ["a &amp; <br>"], [UTC_TIME])
    assert (posts[0].lang, posts.deleted, posts.rejects) == ("", [uri], [])


def test_saved_jetstream_leaves_out_the_old_posts_that_follow_a_sync(read):
    def event(seq, second, **fields):
        time = f"2026-01-01T00:00:0{second}Z"
        return {"$type": "message", "payload": {"did": "a", "seq": seq, "time": time, **fields}}

    def post(seq, second, text):
        commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": f"k{seq}"}
        return event(seq, second, **commit, record={"text": text})

    events = [post(1, 1, "first"), event(2, 2, sync={}), post(3, 2, "old"), post(4, 3, "new")]
    assert read(events).texts == ["first", "new"]


def test_our_own_form_is_taken_exactly_as_written(read):
    record = {"id": "a", "created_at": "2020-01-20T10:00:00", "text": " <p>x</p> &amp; //@a "}
    extra = {"dataset": "d", "timezone": "Asia/Tokyo", "meta": {"age": 30}, "lang": "en"}
    (post,) = read([record | extra])
    assert post[2:] == (record["text"], "", "en", "d", "Asia/Tokyo", False, {"age": "30"})
    assert post.created_at.isoformat() == "2020-01-20T10:00:00+09:00"
    assert read([record | extra], dataset="mine")[0].dataset == "mine"


def test_text_that_only_resembles_markup_is_left_alone(read):
    text = "x <y and <b>z</b> <3 https://a.example/?a=1&copy=2"
    assert read(f"text,date\n{text},2020-01-20").texts == [text]


def test_options_choose_the_fields_and_keep_others(read):
    record = {"id": 1, "key": "k", "text": "no", "date": "x", "say": "yes", "at": "2020-01-20"}
    (post,) = read(
        [record | {"Likes": 3, "user": {"verified": True}}],
        text_field="SAY",
        time_field="at",
        id_field="key",
        keep=["likes", "user.verified"],
    )
    assert (post.id, post.text, post.meta) == ("k", "yes", {"likes": "3", "user.verified": "true"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_field": "say"}, "no field 'say'; its fields are 'text', 'date'.*--text-field"),
        ({"time_field": "at"}, "no field 'at'.*--time-field"),
        ({"id_field": "key"}, "no field 'key'.*--id-field"),
        ({"keep": ["likes"]}, "no field 'likes' to --keep"),
        ({"timezone": "Mars"}, "no time zone 'Mars'"),
        ({"encoding": "klingon"}, "no encoding 'klingon'"),
        ({"time_format": "dd/mm"}, "not a time format"),
        ({"crawl_time": "noon"}, "not a crawl time"),
        ({"dataset": "x" * 201}, "up to 200"),
    ],
)
def test_a_mistaken_option_is_named(read, options, message):
    with pytest.raises(StreamError, match=message):
        read("text,date\nhello,2020-01-20\n", **options)
