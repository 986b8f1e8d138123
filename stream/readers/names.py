"""What a column's name suggests. Its values have the last word, in `columns`.

The lists hold conventional names, best first, which decide between columns with the same sort of
value. Their order fixes a post's id, time and author, and so whether a second replay finds it
stored. `a.b` is the key `b` inside `a`. The patterns find telling words in any other name.
"""

import re
from collections.abc import Collection
from functools import lru_cache

# A dump of comments may repeat beside each the text and id of the post that it is about.
COMMENT_TEXT, COMMENT_ID = "评论内容 comment_text comment_content", "comment_id 评论id id"
POST_TEXT = """extended_tweet.full_text note_tweet.text longText.longTextContent full_text text_raw
    rawContent text content tweet_text tweet record.text reblog.content post_text post_content
    weibo_text body selftext 微博正文 微博内容 博文内容 正文 内容 內容 博文 文本"""
TEXT = f"{COMMENT_TEXT} {POST_TEXT} message review sentence post tweets comment 评论 微博"
TIME = """full_created_at 完整日期 created_at create_date_time created_time created_utc create_time
    publish_time published_at published 评论时间 微博发布时间 发布时间 发表时间 创建时间
    indexedAt"""
# These may as well be the time of the crawl, so a name that tells of writing goes first.
BARE_TIME = "datetime timestamp timestamp_ms created date 日期 time 时间 時間 ts"
ANY_TIME = f"{TIME} {BARE_TIME}"
ID = """comment_id 评论id rpid id_str tweet_id status_id id mid weibo_id 微博id note_id post_id
    mblogid bid 微博bid rest_id uri"""
# Ids before names, which people change.
AUTHOR = """author_id user_id_str user_id uid 用户id 发布者id creator_hash did user.id_str
    user.idstr user.id user._id user.pk user.username user.screen_name user.name author.id
    author.did author.username author.handle author.name account.id account.acct attributedTo
    from_id author user username screen_name user_screen_name handle nickname 发布人账号 用户昵称
    用户名 昵称 博主昵称 博主 发布者 作者 用户 facebook_id"""
REGION = """region ip_location region_name ip属地 发布于 province 省份 地区 地域 发布位置
    place.full_name location 位置 所在地 user.ip_location user.location author.location country
    ip归属地 评论ip 评论者ip归属地 评论者所在地 author_address"""
GENDER = "gender sex 性别 用户性别 评论者性别 user.gender author.gender"
IS_REPOST = "is_repost is_retweet 是否转发"
IS_ORIGINAL = "is_original 是否原创 是否为原创微博"
# These hold the post that was passed on, or its id.
REPOSTED = """retweeted_status retweetedTweet reblog retweet retweet_id retweeted_id origin_weibo
    retweeted_status_id referenced_tweets.retweeted.id 源微博id fwd_from forwarded_from"""
_OWN = "id created_at text author lang dataset timezone is_repost meta time_estimated written_clock"
# Any one of these names gives the platform away.
_PLATFORMS = {
    "Weibo": """mid bid mblogid weibo_id weibo_text weibo_content note_id origin_weibo text_raw
    attitudes_count reposts_count repost_num ip_location region_name full_created_at isLongText""",
    "Mastodon": "spoiler_text reblog reblogs_count attributedTo",
    "Bluesky": "did rkey indexedAt",
    "Twitter": """id_str tweet_id full_text retweet_count conversation_id referenced_tweets
    tweet_text referenced_tweets.retweeted.id""",
}
OWN, CHINA = "Moodwire", "Asia/Shanghai"


def _any_of(english: str, chinese: str) -> re.Pattern[str]:
    """To search `words` with. Chinese has no spaces, so its words match anywhere."""
    either = "|".join
    return re.compile(rf"\b(?:{either(english.split())})\b|{either(chinese.split())}", re.ASCII)


def _made_of(needed: str, beside: str) -> re.Pattern[str]:
    """Finds a name that has a `needed` word, and no others but those that may stand `beside` it."""
    return re.compile(f"^(?:{beside}| )*(?:{needed})(?:{needed}|{beside}| )*$", re.ASCII)


# Part of another post, or of something that is attached to this one.
FOREIGN = _any_of(
    r"""retweeted retweet(?!\scount) reposted quoted? referenced reblog parent root original\suser
    reply\sto replied mentions? mentioned forwarded includes entities music sponsor attachments?
    media(?!\sto\s(?:caption|comment)) image place card links? urls? conversation subreddit flair
    tags? hashtags? keywords? query topics? source edits history contacts sessions accessibility
    spoiler alt voice""",
    "源微博 原微博 被转发 被回复 父 @. 艾特 话题 关键词 来源 工具 链接 图片",
)
ACCOUNT = _any_of(
    """users? authors? account owner page channel profile creator from sender uploader member poster
    commenter uname username nickname screenname userid bio signature joined birthday registered""",
    "用户 用戶 作者 博主 up主 评论者 评论人 发布者 发布人 账号 昵称 暱稱 注册 生日 签名",
)
BODY = _any_of(
    "text content body message msg caption tweet post comments? review reply",
    "正文 内容 內容 文本 博文 全文 推文 文案 评论 評論 留言 弹幕",
)
DESCRIPTION = _any_of("desc description summary", "简介 描述 摘要")
TITLE = _any_of("title headline", "标题 標題")
WHOLE = _any_of("full raw original whole", "完整 原始")
DERIVED = _any_of(
    r"clean\w* \w*processed transl\w+ display rendered html short tokens? seg\w* type",
    "清洗 分词 翻译 类型",
)
COMMENT = _any_of("comments? commenter", "评论 評論")
REPLIES = _any_of("comments? replies reposts retweets children answers responses", "评论 转发 回复")
WHEN = _any_of("date time timestamp datetime unixtime ts at utc epoch when day", "时间 時間 日期")
WRITTEN = _any_of(
    r"creat\w+ publish\w* pub pubdate post posted tweet taken sent written ctime comment",
    "发布 發布 發佈 发表 发博 发帖 创建 评论",
)
CRAWLED = _any_of(
    r"crawl\w* scrap\w+ collect\w* fetch\w* retriev\w+ download\w* export\w* last\smodify\sts",
    "爬取 抓取 采集 导出",
)
CHANGED = _any_of(r"updat\w+ edit\w* modif\w+ last expir\w+ delet\w+ approved", "更新 修改 编辑")
IDENTIFIER = _any_of(r"[cmrtu]?id pk key guid uuid (?:short)?code", "编号 标识")
AMOUNT = _any_of("counts? cnt num number total", "数$ 数量")
NAME = _any_of("name nick(?:name)? uname username screenname handle", "昵称 暱稱 名 账号")
# These hold a post, or a list of posts.
WRAPPER = re.compile(
    "^(?:data|weibos?|status(?:es)?|tweets?|posts?|feed|results?|items?|list|records|rows|comments"
    "|cards|card group|mblog|ordered items|object|hits|source|node|messages)$"
)
# An account's id or name, and not something else about it.
WHO = _made_of(
    ACCOUNT.pattern,
    rf"{NAME.pattern}|{COMMENT.pattern}|\b(?:id|uid|pk|str|screen|display|meta|info|unique|title"
    r"|value|snippet|top|level|post|tweet|video|wb|weibo)\b|微博|笔记|视频|标识[号符]?|称|字",
)
_COUNT = "counts?|cnt|num|number|of|n|total|video|note|post|tweet|public|metrics|stats|v2|comment|"
_COUNT += "statistics|snippet|top|level|actual|edge|by|media|to|preview|数量?|量|微博|评论"
_FOLLOWED = "user|author|account|owner|channel|meta|at|posting|用户|作者|评论者"
COUNTS = {
    "likes": _made_of(
        "like[sd]?|favou?rites?|digg|attitudes|ups|(?:up)?votes|voteup|[点获]?赞", _COUNT
    ),
    "reposts": _made_of("reposts?|retweets?|reblogs|share[sd]?|forwards?|转发|分享", _COUNT),
    "replies": _made_of("repl(?:y|ies)|comm(?:ents?|s)|评论|回复", f"{_COUNT}|sub|子"),
    "followers": _made_of("followers?|subscribers?|fans|粉丝", f"{_COUNT}|{_FOLLOWED}"),
}


def platform_of(keys: Collection[str], *, nested: bool) -> str:
    """Whose records have these keys, if known. `nested` is false for a spreadsheet's columns."""
    if nested and set(_OWN.split()).issuperset(keys):
        return OWN
    found = (name for name, marks in _PLATFORMS.items() if among(keys, marks))
    return next(found, "Weibo" if re.search("[\u4e00-\u9fff]", "".join(keys)) else "")


def among(paths: Collection[str], conventional: str) -> list[str]:
    """The paths that have one of the conventional names, in the order of those."""
    ranks = places(conventional)
    return sorted((path for path in paths if plain(path) in ranks), key=lambda p: ranks[plain(p)])


@lru_cache(maxsize=256)
def places(conventional: str) -> dict[str, int]:
    """By their `plain` forms. A spreadsheet may have `user.name` as `user_name`."""
    names = list(enumerate(map(plain, conventional.split())))[::-1]
    return {name.replace(".", ""): rank for rank, name in names} | {n: r for r, n in names}


@lru_cache(maxsize=8192)
def plain(name: str) -> str:
    """Without case, spaces or punctuation, but for dots and @: `@用户` is whom a post mentions."""
    return re.sub(r"[^\w@.]|_", "", name).lower()


@lru_cache(maxsize=8192)
def words(name: str) -> str:
    """`authorMeta.user_id` as "author meta user id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w@]|_", " ", name[:200]).lower().split())


@lru_cache(maxsize=32768)
def says(name: str, *patterns: re.Pattern[str]) -> bool:
    """Whether the name has a word of any of the patterns."""
    return any(pattern.search(words(name)) for pattern in patterns)
