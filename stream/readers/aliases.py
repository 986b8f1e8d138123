"""The names that tools give to each part of a post, best first.

Letter case, spaces and punctuation do not count. `a.b` is the key `b` inside `a`, or a column of
that name.
"""

from dataclasses import dataclass

TEXT = """
    whole_text extended_tweet.full_text note_tweet.text longText.longTextContent full_text text_raw
    rawContent text content tweet_text tweet_content tweet record.text reblog.content post_text
    post_content weibo_text weibo_content original_tweet renderedContent body 微博正文 微博中文内容
    微博内容 博文内容 正文 内容 內容 博文 发布内容 文本内容 文本 全文 推文 推文内容
    """.split()
# A dump of comments may repeat beside each the text and id of the post that it is about.
COMMENT_TEXT = "评论内容 comment_text comment_content".split()
# Used only where there is no better, since some are as often counts.
LAST_RESORT_TEXT = "message review review_text sentence post tweets comment 评论 微博".split()
TIME = """
    full_created_at 完整日期 created_at create_date_time tweet_created_at tweet_created created_time
    created_utc created_date date_created creation_date create_at create_time publish_time
    published_at published publish_date pub_time pub_date post_time posted_at post_date tweet_time
    tweet_date tweet_at 评论时间 微博发布时间 发布时间 发表时间 发博时间 创建时间 發布時間 發佈時間
    发布日期 datetime timestamp timestamp_ms indexedAt record.createdAt created date 日期 time 时间
    時間 @timestamp ts
    """.split()
# Where the day and the time of day have a column each.
CLOCK = "time 时间 時間".split()
CRAWL_TIME = """
    crawl_time crawled_at crawl_date scraped_at collected_at fetched_at retrieved_at last_modify_ts
    爬取时间 抓取时间 采集时间
    """.split()
COMMENT_ID = "comment_id 评论id id".split()
ID = """
    comment_id 评论id id_str tweet_id status_id id mid weibo_id 微博id note_id post_id mblogid bid
    微博bid rest_id uri
    """.split()
# Ids before names, which people change.
AUTHOR = """
    author_id user_id_str user_id uid 用户id 发布者id creator_hash did
    user.id_str user.idstr user.id user._id user.username user.screen_name user.name
    author.id author.did author.username author.userName author.handle author.name
    account.id account.acct attributedTo author user username screen_name user_screen_name handle
    nickname 发布人账号 用户昵称 用户名 昵称 博主昵称 博主 发布者 作者 用户
    """.split()
REGION = """
    region ip_location region_name ip属地 发布于 province 省份 地区 地域 发布位置 place.full_name
    place.fullName location 位置 所在地 user.ip_location user.location author.location country
    """.split()
GENDER = "gender sex 性别 用户性别 user.gender author.gender".split()
IS_REPOST = "is_repost is_retweet 是否转发".split()
IS_ORIGINAL = "is_original 是否原创".split()
# These hold the post that was passed on, or its id.
REPOSTED = """
    retweeted_status retweetedTweet reblog retweet retweet_id retweeted_id retweeted_status_id
    referenced_tweets.retweeted.id origin_weibo 源微博id
    """.split()
# These hold a post or a list of posts.
WRAPPERS = """
    data weibo weibos statuses tweets tweet posts post feed results items list records rows comments
    cards card_group mblog status orderedItems object hits _source
    """.split()
OWN_FIELDS = frozenset("id created_at text author lang dataset timezone is_repost meta".split())


@dataclass(frozen=True, slots=True, eq=False)
class Platform:
    # Any one of these names gives the platform away.
    marks: str = ""
    # Where its times without a zone are.
    zone: str = ""
    # Whether its texts are as typed, with no HTML or entities.
    verbatim: bool = False
    # False where the tag is a setting of the author's app, not a reading of the post.
    trust_lang: bool = True


OWN = Platform(verbatim=True)
UNKNOWN = Platform()
WEIBO = Platform(
    """
    mid bid mblogid weibo_id weibo_text weibo_content note_id origin_weibo attitudes_count
    reposts_count repost_num ip_location region_name full_created_at isLongText text_raw
    """,
    zone="Asia/Shanghai",
    trust_lang=False,
)
MASTODON = Platform("spoiler_text reblog reblogs_count attributedTo", trust_lang=False)
BLUESKY = Platform("did rkey indexedAt", verbatim=True, trust_lang=False)
TWITTER = Platform(
    "id_str tweet_id full_text retweet_count conversation_id referenced_tweets tweet_text", "UTC"
)
PLATFORMS = (WEIBO, MASTODON, BLUESKY, TWITTER)
