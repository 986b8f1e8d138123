"""A response of Twitter's API 2. Its `includes` complete the tweets, and are not posts."""

from moodwire.stream.readers.fields import Fields, Record


def fits(fields: Fields) -> bool:
    return fields.keys >= {"data", "includes"} or fields.keys - {"__twarc"} == {"meta"}


def unfold(record: Record, fields: Fields) -> list[Record] | None:
    includes, data = record.get("includes") or {}, record.get("data") or []
    tweets = {tweet["id"]: tweet for tweet in includes.get("tweets", ())}
    users = {user["id"]: user for user in includes.get("users", ())}
    return [
        {
            **tweet,
            "author": users.get(tweet.get("author_id")),
            "referenced_tweets": [
                {**tweets.get(reference.get("id"), {}), **reference}
                for reference in tweet.get("referenced_tweets") or ()
            ],
        }
        for tweet in (data if isinstance(data, list) else [data])
    ]
