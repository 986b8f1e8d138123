-- One row a slot, recomputed and versioned as `slot_counts` is. `cells` splits the slot's counts
-- into random groups of authors, whose spread gives intervals. `emoji` counts posts, not uses.
CREATE TABLE IF NOT EXISTS slot_details (
    dataset String,
    day Date,
    slot DateTime('UTC'),
    has_time UInt8,
    hour DateTime('UTC'),
    hour_of_day UInt8,
    version UInt64,
    last_stored_at DateTime('UTC'),
    first_at DateTime('UTC'),
    last_at DateTime('UTC'),
    total UInt64,
    cells Nested(
        lang Enum8('zh' = 0, 'en' = 1, 'other' = 2),
        author_group UInt8,
        posts UInt32,
        with_emoji UInt32,
        positive UInt32, neutral UInt32, negative UInt32, happy UInt32,
        appreciated UInt32, angry UInt32, sad UInt32, scared UInt32,
        disgusted UInt32, surprised UInt32, none UInt32,
        p_positive UInt64, p_neutral UInt64, p_negative UInt64, p_happy UInt64,
        p_appreciated UInt64, p_angry UInt64, p_sad UInt64, p_scared UInt64,
        p_disgusted UInt64, p_surprised UInt64, p_none UInt64,
        strengthening UInt32, reversing UInt32, uncertain UInt32
    ),
    emoji Nested(
        lang Enum8('zh' = 0, 'en' = 1, 'other' = 2),
        name String,
        posts UInt32,
        positive UInt32, negative UInt32, strengthening UInt32, reversing UInt32
    )
) ENGINE = ReplacingMergeTree(version)
PARTITION BY dataset
ORDER BY (dataset, day, slot, has_time)
SETTINGS index_granularity = 512;

-- In the tables below, the last write of a key counts, and `removed` takes it back.
CREATE TABLE IF NOT EXISTS topic_rows (name String, query String, removed UInt8, version UInt64)
ENGINE = ReplacingMergeTree(version) ORDER BY name;

CREATE TABLE IF NOT EXISTS event_rows (
    dataset String, day Date, name String, removed UInt8, version UInt64
) ENGINE = ReplacingMergeTree(version) PARTITION BY dataset ORDER BY (dataset, day, name);

-- The user's own labels. They point at a post and hold no text, so a deleted post leaves none here.
CREATE TABLE IF NOT EXISTS label_rows (
    dataset String,
    post_key UInt64,
    day Date,
    slot DateTime('UTC'),
    polarity String,
    emotion String,
    removed UInt8,
    version UInt64
) ENGINE = ReplacingMergeTree(version) PARTITION BY dataset ORDER BY (dataset, post_key);

-- `measure` is an emotion or 'volume', over the `hours` hours that end with `hour`.
CREATE TABLE IF NOT EXISTS alert_rows (
    dataset String,
    hour DateTime('UTC'),
    measure String,
    hours UInt8,
    value Float64,
    normal Float64,
    posts UInt64,
    notified UInt8,
    removed UInt8,
    version UInt64
) ENGINE = ReplacingMergeTree(version) PARTITION BY dataset ORDER BY (dataset, hour, measure);

CREATE VIEW IF NOT EXISTS alerts AS
SELECT dataset, hour, measure, hours, value, normal, posts, notified
FROM alert_rows FINAL WHERE NOT removed;
