-- One row a post is the truth. Of rows with the same sort key, the highest `rev` counts.
-- `slot` is the quarter of an hour that the post falls in. Probabilities are in 50,000ths, so that
-- their sums do not depend on the order of adding.
CREATE TABLE IF NOT EXISTS post_rows (
    dataset String,
    day Date,
    slot DateTime('UTC'),
    id_hash UInt64,
    variant UInt64,
    rev UInt64,
    deleted UInt8,
    hour DateTime('UTC'),
    hour_of_day UInt8,
    has_time UInt8,
    id String,
    created_at DateTime('UTC'),
    stored_at DateTime('UTC'),
    author String,
    is_repost UInt8,
    is_headline UInt8,
    copy_hash UInt64,
    declared_lang String,
    lang Enum8('zh' = 0, 'en' = 1, 'other' = 2),
    text String,
    polarity Enum8('' = -1, 'positive' = 0, 'neutral' = 1, 'negative' = 2),
    emotion Enum8(
        '' = -1, 'happy' = 0, 'appreciated' = 1, 'angry' = 2, 'sad' = 3, 'scared' = 4,
        'disgusted' = 5, 'surprised' = 6, 'none' = 7
    ),
    emojis Array(String),
    emoji_usage Enum8('none' = 0, 'strengthening' = 1, 'reversing' = 2, 'uncertain' = 3),
    model String,
    p_positive UInt16, p_neutral UInt16, p_negative UInt16, p_happy UInt16,
    p_appreciated UInt16, p_angry UInt16, p_sad UInt16, p_scared UInt16,
    p_disgusted UInt16, p_surprised UInt16, p_none UInt16,
    meta String
) ENGINE = ReplacingMergeTree(rev)
PARTITION BY (dataset, toYYYYMM(day))
ORDER BY (dataset, day, slot, has_time, id_hash, variant);

-- One row a slot, recomputed from its posts. `version` is the slot's sum of `rev`, which only
-- grows, so an older result never replaces a newer one.
CREATE TABLE IF NOT EXISTS slot_counts (
    dataset String,
    day Date,
    slot DateTime('UTC'),
    has_time UInt8,
    hour DateTime('UTC'),
    hour_of_day UInt8,
    version UInt64,
    last_stored_at DateTime('UTC'),
    counts Nested(
        lang Enum8('zh' = 0, 'en' = 1, 'other' = 2),
        posts UInt64,
        with_emoji UInt64,
        positive UInt64, neutral UInt64, negative UInt64, happy UInt64,
        appreciated UInt64, angry UInt64, sad UInt64, scared UInt64,
        disgusted UInt64, surprised UInt64, none UInt64,
        p_positive UInt64, p_neutral UInt64, p_negative UInt64, p_happy UInt64,
        p_appreciated UInt64, p_angry UInt64, p_sad UInt64, p_scared UInt64,
        p_disgusted UInt64, p_surprised UInt64, p_none UInt64
    )
) ENGINE = ReplacingMergeTree(version)
PARTITION BY dataset
ORDER BY (dataset, day, slot, has_time);

CREATE TABLE IF NOT EXISTS dataset_rows (dataset String, timezone String)
ENGINE = ReplacingMergeTree PARTITION BY dataset ORDER BY dataset;

-- The order in which models were applied to a dataset: a later one's scores replace an earlier's.
CREATE TABLE IF NOT EXISTS generations (dataset String, models String, generation UInt16)
ENGINE = ReplacingMergeTree PARTITION BY dataset ORDER BY (dataset, models, generation);

-- Retention has dropped a dataset's posts from before its latest horizon.
CREATE TABLE IF NOT EXISTS horizons (dataset String, day Date)
ENGINE = ReplacingMergeTree PARTITION BY dataset ORDER BY (dataset, day);

-- Kept for good, because a post may arrive after its deletion.
CREATE TABLE IF NOT EXISTS deletions (dataset String, id_hash UInt64)
ENGINE = ReplacingMergeTree PARTITION BY dataset ORDER BY (dataset, id_hash);

CREATE TABLE IF NOT EXISTS reject_rows (
    dataset String,
    source String,
    line UInt64,
    reason String,
    detail String,
    content String,
    rejected_at DateTime('UTC')
) ENGINE = ReplacingMergeTree
PARTITION BY dataset
ORDER BY (dataset, source, line, reason, cityHash64(content));

CREATE VIEW IF NOT EXISTS posts AS
SELECT
    dataset, id, created_at, day, author, is_repost, toString(lang) AS lang, text,
    nullIf(toString(polarity), '') AS polarity, nullIf(toString(emotion), '') AS emotion,
    emojis, toString(emoji_usage) AS emoji_usage, model,
    if(lang = 'other', NULL, p_positive / 50000) AS p_positive,
    if(lang = 'other', NULL, p_neutral / 50000) AS p_neutral,
    if(lang = 'other', NULL, p_negative / 50000) AS p_negative,
    if(lang = 'other', NULL, p_happy / 50000) AS p_happy,
    if(lang = 'other', NULL, p_appreciated / 50000) AS p_appreciated,
    if(lang = 'other', NULL, p_angry / 50000) AS p_angry,
    if(lang = 'other', NULL, p_sad / 50000) AS p_sad,
    if(lang = 'other', NULL, p_scared / 50000) AS p_scared,
    if(lang = 'other', NULL, p_disgusted / 50000) AS p_disgusted,
    if(lang = 'other', NULL, p_surprised / 50000) AS p_surprised,
    if(lang = 'other', NULL, p_none / 50000) AS p_none,
    meta, has_time, is_headline, copy_hash
FROM post_rows FINAL
WHERE NOT deleted;

CREATE VIEW IF NOT EXISTS daily_emotions AS
SELECT
    dataset, day, toString(c.lang) AS lang, sum(c.posts) AS posts, sum(c.with_emoji) AS with_emoji,
    sum(c.positive) AS positive, sum(c.neutral) AS neutral,
    sum(c.negative) AS negative, sum(c.happy) AS happy,
    sum(c.appreciated) AS appreciated, sum(c.angry) AS angry,
    sum(c.sad) AS sad, sum(c.scared) AS scared,
    sum(c.disgusted) AS disgusted, sum(c.surprised) AS surprised,
    sum(c.none) AS none,
    sum(c.p_positive) / 50000 AS expected_positive,
    sum(c.p_neutral) / 50000 AS expected_neutral,
    sum(c.p_negative) / 50000 AS expected_negative,
    sum(c.p_happy) / 50000 AS expected_happy,
    sum(c.p_appreciated) / 50000 AS expected_appreciated,
    sum(c.p_angry) / 50000 AS expected_angry,
    sum(c.p_sad) / 50000 AS expected_sad,
    sum(c.p_scared) / 50000 AS expected_scared,
    sum(c.p_disgusted) / 50000 AS expected_disgusted,
    sum(c.p_surprised) / 50000 AS expected_surprised,
    sum(c.p_none) / 50000 AS expected_none,
    if(lang = 'other', NULL, (positive - negative) / posts) AS net_sentiment
FROM slot_counts FINAL ARRAY JOIN counts AS c
GROUP BY dataset, day, lang;

CREATE VIEW IF NOT EXISTS hourly_emotions AS
SELECT
    dataset, day, hour, hour_of_day, toString(c.lang) AS lang, sum(c.posts) AS posts, sum(c.with_emoji) AS with_emoji,
    sum(c.positive) AS positive, sum(c.neutral) AS neutral,
    sum(c.negative) AS negative, sum(c.happy) AS happy,
    sum(c.appreciated) AS appreciated, sum(c.angry) AS angry,
    sum(c.sad) AS sad, sum(c.scared) AS scared,
    sum(c.disgusted) AS disgusted, sum(c.surprised) AS surprised,
    sum(c.none) AS none,
    sum(c.p_positive) / 50000 AS expected_positive,
    sum(c.p_neutral) / 50000 AS expected_neutral,
    sum(c.p_negative) / 50000 AS expected_negative,
    sum(c.p_happy) / 50000 AS expected_happy,
    sum(c.p_appreciated) / 50000 AS expected_appreciated,
    sum(c.p_angry) / 50000 AS expected_angry,
    sum(c.p_sad) / 50000 AS expected_sad,
    sum(c.p_scared) / 50000 AS expected_scared,
    sum(c.p_disgusted) / 50000 AS expected_disgusted,
    sum(c.p_surprised) / 50000 AS expected_surprised,
    sum(c.p_none) / 50000 AS expected_none,
    if(lang = 'other', NULL, (positive - negative) / posts) AS net_sentiment
FROM slot_counts FINAL ARRAY JOIN counts AS c
WHERE has_time
GROUP BY dataset, day, hour, hour_of_day, lang;

CREATE VIEW IF NOT EXISTS datasets AS SELECT dataset, timezone FROM dataset_rows FINAL;

CREATE VIEW IF NOT EXISTS rejects AS
SELECT dataset, source, line, reason, detail, content, rejected_at FROM reject_rows FINAL;
