"""The data and settings of each shipped model. All were chosen on validation posts."""

from dataclasses import dataclass, replace

from moodwire.model.networks.recurrence import Shape
from moodwire.model.training.fit import Schedule

NO_LICENCE = "no licence stated"


@dataclass(frozen=True)
class Source:
    """A file of the data folder: labelled/LANG/NAME.train.jsonl.gz, or unlabelled/NAME.jsonl.gz."""

    name: str
    credit: str
    terms: str = NO_LICENCE
    field: str | None = None
    weight: float = 1.0
    own_prior: bool = False
    # Whether its classes are evened out in the last pass, because sampling made one rare.
    balanced: bool = False
    # Posts set aside for validation, where the set comes with none.
    held_out: int = 0


@dataclass(frozen=True)
class Teacher:
    """A transformer. Two cores cannot afford to fine-tune all its layers on all the posts."""

    base: str
    frozen_share: float
    schedule: Schedule
    # The number of posts from each labelled source.
    trained_on: dict[str, int]


@dataclass(frozen=True)
class Round:
    """Posts that the transformer labels, by source. Its time goes by their length."""

    name: str
    posts: dict[str, int]
    most_characters: int
    # Of this many posts, it gets the one that the LSTM teachers doubt most.
    hardest_of: int = 1
    # How often the student reads them in each pass, and whether with the transformer's states.
    readings: int = 1
    with_states: bool = False


@dataclass(frozen=True)
class Recipe:
    network: str
    shape: Shape
    labelled: tuple[Source, ...]
    unlabelled: tuple[Source, ...]
    vectors_base: str
    fasttext_epochs: int
    # Each LSTM teacher's shape, and whether it reads characters instead of words.
    lstm_teachers: tuple[tuple[Shape, bool], ...]
    transformer: Teacher
    rounds: tuple[Round, ...]
    # The transformer's part in a label; the rest is the LSTM teachers'.
    transformer_share: float
    # Further posts that only the LSTM teachers label.
    more_taught_posts: int
    schedule: Schedule
    # How much of the last pass's change to the weights is kept.
    finishing_share: float
    # Whether the sets that tell happy from appreciated, and angry from disgusted, are noisy ones.
    split_close_pairs: bool = False


_ONE_WAY = Shape(max_pool=True, dropout=0.3, word_dropout=0.05, input_dropout=0.2)
_BOTH_WAYS = replace(_ONE_WAY, bidirectional=True)
_SMP = "SMP2020-EWECT, HIT-SCIR"
_LYU = "Lyu, Chen, Wu and Wang 2020"

_BERT = Teacher(
    "google-bert/bert-base-chinese", 0.5, Schedule(1, 6e-5, 16),
    {"smp2020_usual": 7000, "smp2020_virus": 3500, "weibo2018": 1500},
)  # fmt: skip
_MINILM = Teacher(
    "sentence-transformers/all-MiniLM-L6-v2", 0, Schedule(1, 1.2e-4, 32),
    {"semeval2017": 50_000, "novak": 25_000, "goemotions": 30_000, "emoevent": 6000},
)  # fmt: skip

_ANY_CHINESE = {
    "weibo_covid_hashtags": 3100, "ocemotion": 3100, "weibo_with_emoticons": 3100,
    "smp2020_usual": 3000, "lyu2020": 2800, "nlpcc2014_sentences": 1900, "ncov_segmented": 1700,
    "nlpcc2013_sentences": 1400, "smp2020_virus": 1000, "weibo2018": 900,
}  # fmt: skip
_HARD_CHINESE = {
    "smp2020_usual": 7900, "smp2020_virus": 1800, "weibo2018": 1800, "nlpcc2013_sentences": 3500,
    "nlpcc2014_sentences": 2600, "ocemotion": 8800, "lyu2020": 2600,
    "weibo_covid_hashtags": 10_600, "weibo_with_emoticons": 4400,
}  # fmt: skip
_ANY_ENGLISH = {
    "tweets_with_emoji": 115_400, "semeval2017": 21_900, "novak": 20_800, "goemotions": 19_500,
    "emoevent": 2300,
}  # fmt: skip

RECIPES = {
    "zh": Recipe(
        network="cemo-lstm",
        shape=replace(_BOTH_WAYS, dropout=0.2, input_dropout=0.15),
        labelled=(
            Source("smp2020_usual", _SMP),
            Source("smp2020_virus", _SMP),
            Source("weibo2018", "dengxiuqi", held_out=1000),
            Source("nlpcc2013_sentences", "NLPCC 2013", weight=0.5, own_prior=True),
            Source("nlpcc2014_sentences", "NLPCC 2014", weight=0.5, own_prior=True),
            Source("ocemotion", "Tianchi OCEMOTION", weight=0.5, own_prior=True),
            Source(
                "lyu2020", _LYU, f"{NO_LICENCE}; citation requested", weight=0.5, own_prior=True
            ),
            Source("ncov_segmented", "DataFountain contest 423", weight=0.3, own_prior=True),
        ),
        unlabelled=(
            Source("weibo_covid_hashtags", _LYU, f"{NO_LICENCE}; citation requested"),
            Source("weibo_with_emoticons", "part of weibo_senti_100k"),
        ),
        vectors_base="google-bert/bert-base-chinese",
        fasttext_epochs=2,
        transformer=_BERT,
        rounds=(
            Round("random", _ANY_CHINESE, 60, readings=2),
            Round("hard", _HARD_CHINESE, 64, hardest_of=2, readings=2, with_states=True),
        ),
        transformer_share=0.6,
        more_taught_posts=10_000,
        lstm_teachers=((_BOTH_WAYS, False), (replace(_BOTH_WAYS, hidden=96), True)),
        schedule=Schedule(2, 4e-3),
        finishing_share=1,
        split_close_pairs=True,
    ),
    "en": Recipe(
        network="watt-bie-lstm",
        shape=replace(_ONE_WAY, dropout=0.2, input_dropout=0.15),
        labelled=(
            Source(
                "semeval2017",
                "Rosenthal, Farra and Nakov 2017",
                own_prior=True,
                balanced=True,
            ),
            Source("novak", "Kralj Novak et al. 2015", held_out=4000),
            Source(
                "goemotions",
                "Demszky et al. 2020",
                "Apache-2.0",
                "emotions_fine",
            ),
            Source(
                "emoevent",
                "Plaza-del-Arco et al. 2020",
                f"{NO_LICENCE}; citation requested",
            ),
        ),
        unlabelled=(Source("tweets_with_emoji", '"Tweets With Emoji", ericwang1011 2023'),),
        vectors_base="FacebookAI/roberta-base",
        fasttext_epochs=3,
        transformer=_MINILM,
        rounds=(Round("random", _ANY_ENGLISH, 280),),
        transformer_share=0.7,
        more_taught_posts=0,
        lstm_teachers=((_BOTH_WAYS, False),),
        schedule=Schedule(2, 4e-3),
        finishing_share=0.5,
    ),
}
