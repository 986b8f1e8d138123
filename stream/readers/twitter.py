"""Twitter keeps a tweet's whole text apart from the tweet, so no column holds it."""

from typing import Any

from moodwire.stream.readers.rows import Record

LONGER = {"extended_tweet", "note_tweet"}
PARTS = {"legacy", "retweeted_status", "retweetedTweet", "referenced_tweets", *LONGER}
_NOTICES = set("delete limit scrub_geo status_withheld user_withheld disconnect warning".split())
EVENTS = {"includes", *_NOTICES}


def event(record: Record) -> list[Record] | None:
    """The tweets of a page of API 2, or the deletion in a stream's notice. Else None."""
    if len(record) == 1 and record.keys() <= _NOTICES:
        gone = record.get("delete", {}).get("status")
        return [{"id": gone.get("id_str") or gone["id"], "deleted": True}] if gone else []
    if not (record.keys() >= {"data", "includes"} or record.keys() - {"__twarc"} == {"meta"}):
        return None
    includes, data = record.get("includes") or {}, record.get("data") or []
    tweets, users = ({t["id"]: t for t in includes.get(kind, ())} for kind in ("tweets", "users"))
    for tweet in (data := data if isinstance(data, list) else [data]):
        tweet["author"] = users.get(tweet.get("author_id"))
        for reference in tweet.get("referenced_tweets") or ():
            reference.update(tweets.get(reference.get("id"), {}) | reference)
    return data


def whole(tweet: Record, *, is_original: bool = False) -> Record:
    """In the form of API 1.1, with the text that a long tweet or a retweet has cut."""
    if type(tweet.get("legacy")) is dict:  # As x.com sends it to a browser.
        tweet = tweet | tweet["legacy"]
        if user := tweet.pop("core", {}).get("user_results", {}).get("result"):
            tweet["user"] = {"id_str": user.get("rest_id"), **user.get("legacy", {})}
        note = tweet.get("note_tweet") or {}
        tweet["note_tweet"] = note.get("note_tweet_results", {}).get("result")
        result = tweet.pop("retweeted_status_result", {}).get("result") or {}
        tweet["retweeted_status"] = result.get("tweet", result) or None
        del tweet["legacy"]
    key, text = _text(tweet)
    if longer := tweet.get("extended_tweet") or tweet.get("note_tweet"):
        text = _text(longer)[1] or text
    original = tweet.get("retweeted_status") or tweet.get("retweetedTweet")
    for reference in tweet.get("referenced_tweets") or ():
        if type(reference) is dict and reference.get("type") == "retweeted":
            original = reference
    if type(original) is dict and not is_original:
        credit, colon, _ = text.partition(": ")
        rest = credit.startswith("RT @") and colon and _text(whole(original, is_original=True))[1]
        tweet["is_repost"], text = True, f"{credit}: {rest}" if rest else text
    if key:
        tweet[key] = text
    return tweet


def _text(tweet: Any) -> tuple[str, str]:
    """Its key and its value."""
    for key in ("full_text", "rawContent", "text", "content") if type(tweet) is dict else ():
        if (text := tweet.get(key)) and type(text) is str:
            return key, text
    return "", ""
