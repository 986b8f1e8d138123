"""Posts of our own writing, in the layouts of the tools that people collect with."""

import json

import pytest

from moodwire.stream.errors import StreamError
from moodwire.stream.readers.dump import local_time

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
    assert (local_time(first), first.timezone) == (
        "2022-05-03T00:00:00+08:00",
        "Asia/Shanghai",
    )
    assert [(p.is_repost, p.meta) for p in (first, second)] == [
        (False, {"region": "武汉", "replies": "3"}),
        (True, {"replies": "0"}),
    ]


def test_weibo_crawler_csv_does_not_take_mentions_for_the_author(read):
    (post,) = read(
        "id,正文,日期,@用户,完整日期,是否原创,源微博正文\n"
        '5106121943814622\t,"第一行\n第二行",2024-11-29,小红,2024-11-29 18:56:41,False,原文\n'
    )
    assert (post.id, post.text, post.author) == ("5106121943814622", "第一行\n第二行", "")
    assert (local_time(post), post.is_repost) == ("2024-11-29T18:56:41+08:00", True)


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
    assert post[2:9] == (record["text"], "", "en", "d", "Asia/Tokyo", False, {"age": "30"})
    assert local_time(post) == "2020-01-20T10:00:00+09:00"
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


AT = 1595346916


def parts(posts):
    return [(p.id, p.author, p.text, p.created_at.timestamp() - AT) for p in posts]


def captured(item):
    """As Zeeschuimer saves what a site sent."""
    return {"item_id": "x", "timestamp_collected": 1697110676723, "user_agent": "A B", "data": item}


def test_zeeschuimer_x_gives_whole_retweets_and_long_posts(read):
    def tweet(number, text, **more):
        account = {"created_at": "Mon Jan 04 10:00:00 +0000 2010", "followers_count": 9}
        user = {
            "rest_id": "5",
            "legacy": account | {"description": "All about me", "favourites_count": 70},
        }
        legacy = {"id_str": number, "user_id_str": "5", "created_at": V1_TIME, "full_text": text}
        core = {"user_results": {"result": user}}
        return {"rest_id": number, "core": core, "legacy": legacy | {"favorite_count": 2} | more}

    note = {"note_tweet": {"note_tweet_results": {"result": {"text": "A long tale"}}}}
    original = {"result": {"tweet": tweet("8", "A lo…") | note}}
    posts = read(
        [
            captured(tweet("1", "A lo…") | note | {"quoted_status_result": original}),
            captured(tweet("2", "RT @bo: A…", retweeted_status_result=original)),
        ]
    )
    assert parts(posts) == [("1", "5", "A long tale", 0), ("2", "5", "RT @bo: A long tale", 0)]
    assert (posts[0].meta, posts[1].is_repost) == ({"likes": "2", "followers": "9"}, True)


def test_zeeschuimer_tiktok(read):
    video = {
        "id": "7000000000000000011",
        "desc": "my cat #fyp",
        "createTime": AT,
        "author": {"id": "61", "uniqueId": "ann", "signature": "I film my cat all day long"},
        "authorStats": {"followerCount": 80, "diggCount": 999},
        "music": {"id": "3", "title": "original sound", "authorName": "Bo"},
        "challenges": [{"id": "2", "title": "fyp", "desc": "Show the world what you have"}],
        "contents": [{"desc": "my cat #fyp"}],
        "stats": {"diggCount": 4, "shareCount": 1, "commentCount": 2},
        "video": {"id": "7000000000000000011", "duration": 9},
    }
    posts = read([captured(video)])
    assert parts(posts) == [("7000000000000000011", "61", "my cat #fyp", 0)]
    assert posts[0].meta == {"likes": "4", "reposts": "1", "replies": "2", "followers": "80"}


def test_zeeschuimer_instagram_in_both_its_forms(read):
    caption = {"pk": "9", "text": "Sunset", "created_at": AT + 1, "user": {"pk": "61"}}
    item = {"pk": "31", "id": "31_61", "taken_at": AT, "device_timestamp": 1595346000123456}
    item |= {"comments": []}
    item |= {"user": {"pk": "61", "username": "ann"}, "accessibility_caption": "A photo of a beach"}
    graph = {
        "id": "33",
        "taken_at_timestamp": AT,
        "owner": {"id": "62"},
        "edge_liked_by": {"count": 3},
    }
    graph["edge_media_to_caption"] = {"edges": [{"node": {"text": "Sunrise"}}]}
    posts = read([captured(item | {"caption": caption}), captured(item | {"caption": None})])
    assert (parts(posts), posts.rejects) == ([("31_61", "61", "Sunset", 0)], [(2, "no text")])
    posts = read([captured(graph)])
    assert (parts(posts), posts[0].meta) == ([("33", "62", "Sunrise", 0)], {"likes": "3"})


def test_the_wording_of_a_sites_menu_is_not_the_text(read):
    menu = {"title": "Hide", "confirmation_body": "You will see less of this from now on."}
    item = {"id": "31_61", "taken_at": AT, "feed_demotion_control": menu}
    assert read([captured(item | {"caption": {"text": "Sunset at last"}})]).texts == [
        "Sunset at last"
    ]


def test_reddit_joins_title_and_body_and_leaves_out_what_was_removed(read):
    common = {
        "author": "ann",
        "created_utc": AT,
        "retrieved_on": AT + 99,
        "subreddit": "a",
        "score": 5,
    }
    submission = common | {
        "id": "s1",
        "title": "Good news",
        "selftext": "I passed",
        "num_comments": 2,
    }
    comment = common | {"id": "c1", "body": "Well done", "link_id": "t3_s1", "parent_id": "t3_s1"}
    gone = {"id": "x", "author": "[deleted]"}
    posts = read(
        [
            submission,
            submission | gone | {"title": "Bad news", "selftext": "[removed]"},
            comment,
            comment | gone | {"body": "[deleted]"},
        ]
    )
    first, last = ("s1", "ann", "Good news\nI passed", 0), ("c1", "ann", "Well done", 0)
    assert parts(posts) == [first, ("x", "", "Bad news", 0), last]
    assert (posts.rejects, posts[0].meta) == (
        [(4, "deleted or removed")],
        {"likes": "5", "replies": "2"},
    )

    assert read([submission | {"selftext": "", "post_hint": "link"}]).texts == ["Good news"]

    def listing(*records):
        return {
            "kind": "Listing",
            "data": {"children": [{"kind": "t", "data": r} for r in records]},
        }

    answered = comment | {"replies": listing(comment | {"id": "c2", "replies": ""})}
    assert read(json.dumps([listing(submission), listing(answered)])).ids == ["s1", "c1", "c2"]


def test_youtube_threads_and_videos(read):
    def comment(name, text):
        snippet = {
            "channelId": "UCv",
            "videoId": "v",
            "textDisplay": f"<b>{text}</b>",
            "textOriginal": text,
        }
        snippet |= {
            "authorDisplayName": "@ann",
            "authorChannelId": {"value": "UCa"},
            "likeCount": 3,
        }
        times = {"publishedAt": V2_TIME, "updatedAt": "2021-01-01T00:00:00Z"}
        return {"kind": "youtube#comment", "etag": "e", "id": name, "snippet": snippet | times}

    top = {"videoId": "v", "topLevelComment": comment("U1", "So good"), "totalReplyCount": 1}
    thread = {"id": "U1", "snippet": top, "replies": {"comments": [comment("U1.a", "Agreed")]}}
    posts = read(json.dumps({"pageInfo": {"totalResults": 1}, "items": [thread]}, indent=1))
    assert parts(posts) == [("U1", "UCa", "So good", 0), ("U1.a", "UCa", "Agreed", 0)]
    assert posts[0].meta == {"likes": "3", "replies": "1"}
    said = {"id": "c", "text": "Nice", "author_id": "UCa", "timestamp": AT, "parent": "root"}
    video = {
        "id": "v",
        "title": "Bread",
        "description": "How I bake",
        "timestamp": AT,
        "channel_id": "UCv",
    }
    video |= {"chapters": [{"title": "Intro", "start_time": 0}], "comments": [said]}
    assert parts(read([video])) == [("v", "UCv", "Bread\nHow I bake", 0), ("c", "UCa", "Nice", 0)]


def test_a_telegram_export_gives_formatted_texts_at_their_unix_times(read):
    message = {"id": 2, "type": "message", "date": "2020-07-21T17:55:16", "date_unixtime": str(AT)}
    parts_of_text = ["This is ", {"type": "bold", "text": "awful"}]
    messages = [
        message | {"id": 1, "actor_id": "u", "action": "create_group", "title": "Town", "text": ""},
        message | {"from": "Ann", "from_id": "user1", "text": parts_of_text},
    ]
    contacts = {"list": [{"first_name": "Bo", "date": "2019-01-01T00:00:00"}]}
    export = {
        "about": "Your data",
        "contacts": contacts,
        "chats": {"list": [{"id": 7, "messages": messages}]},
    }
    posts = read(json.dumps(export, indent=1))
    assert (parts(posts), posts.rejects) == ([("2", "user1", "This is awful", 0)], [])


def test_a_forwarded_telegram_message_is_a_repost(read):
    message = {"id": 1, "date": V2_TIME, "from_id": {"_": "PeerUser", "user_id": 7}}
    message |= {"message": "Road closed", "fwd_from": None, "replies": {"replies": 2}}
    posts = read([message, message | {"id": 2, "fwd_from": {"date": "2019-01-01T00:00:00Z"}}])
    assert parts(posts) == [("1", "7", "Road closed", 0), ("2", "7", "Road closed", 0)]
    assert ([post.is_repost for post in posts], posts[0].meta) == ([False, True], {"replies": "2"})
    exported = {"id": 3, "date": V2_TIME, "from": "Ann", "forwarded_from": "Bo", "text": "Hi"}
    assert read([exported])[0].is_repost


def test_crowdtangle_gives_the_posts_time_and_not_the_pages(read):
    posts = read(
        "Page Name,User Name,Facebook Id,Page Description,Page Created,Likes at Posting,"
        "Post Created,Post Created Date,Post Created Time,Likes,URL,Message,Link Text,Description\n"
        "Town News,,1001,News for the town and around,2010-01-01 10:00:00,500,"
        "2020-07-21 11:55:16 EDT,"
        "2020-07-21,11:55:16,5,https://example.org/1,Fair today,Read on,The fair opens at ten\n"
    )
    assert (parts(posts), posts[0].meta) == ([("", "1001", "Fair today", 0)], {"likes": "5"})


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"note_id": "n1", "title": "探店", "desc": "好吃", "time": AT * 1000}, "探店\n好吃"),
        ({"aweme_id": "n1", "title": "好吃", "desc": "好吃", "create_time": AT}, "好吃"),
        ({"video_id": "n1", "title": "探店", "desc": "", "create_time": AT}, "探店"),
        (
            {"content_id": "n1", "title": "探店", "content_text": "好吃", "created_time": AT},
            "探店\n好吃",
        ),
        ({"comment_id": "n1", "aweme_id": "v", "content": "好吃", "create_time": AT}, "好吃"),
    ],
    ids=["xiaohongshu", "douyin", "bilibili", "zhihu", "a comment"],
)
def test_mediacrawler_notes_videos_and_comments(read, record, text):
    common = {
        "user_id": "u",
        "user_signature": "每天都要开心地吃饭",
        "source_keyword": "周末去哪里吃饭",
    }
    common |= {"last_modify_ts": 1714615200000, "last_update_time": 1614615200000}
    assert parts(read(json.dumps([common | record]))) == [("n1", "u", text, 0)]


def test_a_posts_comments_and_reposts_are_posts_under_any_names(read):
    post = {"id": "1", "date": V2_TIME, "user_id": "a", "text": "开学了"}
    comment = {
        "comment_id": "2",
        "comment_time": V2_TIME,
        "commenter_id": "b",
        "comment_text": "好",
    }
    posts = read([post | {"comments_full": [comment], "shared": [post | {"id": "3"}]}])
    assert parts(posts) == [("1", "a", "开学了", 0), ("2", "b", "好", 0), ("3", "a", "开学了", 0)]


@pytest.mark.parametrize(
    ("header", "written", "text"),
    [
        ("微博正文", '"转发理由:谢谢\n原始用户: 甲\n转发内容: 气死我了"', "谢谢//@甲:气死我了"),
        ("content", "气死我了转发理由:谢谢", "谢谢//@原文:气死我了"),
        ("tweet_text", r"Well\nterrible", "Well\nterrible"),
        ("微博正文", "排队排了很久 ...全文", "排队排了很久 ..."),
        ("微博正文", "请看全文", "请看全文"),
        ("text", r"see C:\new", r"see C:\new"),
        ("text", "太好了 😭".encode().decode("latin-1"), "太好了 😭"),
        ("text", '<img src=a.png title="[泪]">加班', "[泪]加班"),
    ],
)
def test_what_a_crawler_did_to_a_text_is_undone(read, header, written, text):
    assert read(f"date,{header}\n2020-01-20,{written}").texts == [text]


def test_an_authors_deletion_comes_with_its_time_and_line(read):
    account = {"did": "did:a", "time_us": AT * 10**6, "account": {"status": "deleted"}}
    timed = {"deleted_author": "x", "dataset": "d", "created_at": V2_TIME}
    deletions = read([timed, {"deleted_author": "y"}, account]).deletions
    found = [(d.author, d.dataset, d.until and d.until.timestamp(), d.line) for d in deletions]
    assert found == [("x", "d", AT, 1), ("y", "", None, 2), ("did:a", "", AT, 3)]
