"""A retweet, whose own text is cut at 140 characters: API 1.1, flattened API 2 and snscrape."""

from moodwire.stream.readers.fields import Fields, Record

_ORIGINALS = ("retweeted_status", "retweetedTweet")


def fits(fields: Fields) -> bool:
    refers = fields.keys & {*_ORIGINALS, "referenced_tweets"}
    return bool(refers) and "whole_text" not in fields.keys


def unfold(record: Record, fields: Fields) -> list[Record] | None:
    originals = [record.get(key) for key in _ORIGINALS] + [
        tweet
        for tweet in record.get("referenced_tweets") or ()
        if isinstance(tweet, dict) and tweet.get("type") == "retweeted"
    ]
    original = next((tweet for tweet in originals if isinstance(tweet, dict)), None)
    if original is None:
        return None
    credit, colon, _ = _whole_text(record).partition(": ")
    whole = _whole_text(original)
    text = credit + colon + whole if whole and colon and credit.startswith("RT @") else None
    return [{**record, "whole_text": text, "is_repost": True}]


def _whole_text(tweet: Record) -> str:
    longer = tweet.get("extended_tweet") or tweet.get("note_tweet") or tweet
    texts = map(longer.get, ("full_text", "rawContent", "text", "content"))
    return next((text for text in texts if isinstance(text, str) and text), "")
