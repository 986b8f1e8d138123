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
    # Posts that the transformer is fine-tuned on; two cores cannot afford them all.
    for_transformer: int = 0


@dataclass(frozen=True)
class Recipe:
    network: str
    shape: Shape
    labelled: tuple[Source, ...]
    unlabelled: tuple[Source, ...]
    vectors_base: str
    fasttext_epochs: int
    transformer_base: str
    transformer_frozen_share: float
    transformer_schedule: Schedule
    # Posts that the transformer labels, the most from one source, and their greatest length.
    taught_posts: int
    taught_from_one_source: int
    taught_characters: int
    # The transformer's part in the teachers' mean.
    transformer_share: float
    # Further posts that only the LSTM teachers label.
    more_taught_posts: int
    # Each LSTM teacher's shape, and whether it reads characters instead of words.
    lstm_teachers: tuple[tuple[Shape, bool], ...]
    schedule: Schedule
    # How much of the last pass's change to the weights is kept.
    finishing_share: float
    retune_heads: bool = False


_ONE_WAY = Shape(max_pool=True, dropout=0.3, word_dropout=0.05, input_dropout=0.2)
_BOTH_WAYS = replace(_ONE_WAY, bidirectional=True)
_SMP = "SMP2020-EWECT, HIT-SCIR"
_LYU = "Lyu, Chen, Wu and Wang 2020"

RECIPES = {
    "zh": Recipe(
        network="cemo-lstm",
        shape=replace(_BOTH_WAYS, dropout=0.2, input_dropout=0.15),
        labelled=(
            Source("smp2020_usual", _SMP, for_transformer=7000),
            Source("smp2020_virus", _SMP, for_transformer=3500),
            Source("weibo2018", "dengxiuqi", held_out=1000, for_transformer=1500),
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
        transformer_base="google-bert/bert-base-chinese",
        transformer_frozen_share=0.5,
        transformer_schedule=Schedule(1, 6e-5, 16),
        taught_posts=22_000,
        taught_from_one_source=15_000,
        taught_characters=60,
        transformer_share=0.6,
        more_taught_posts=40_000,
        lstm_teachers=((_BOTH_WAYS, False), (replace(_BOTH_WAYS, hidden=96), True)),
        schedule=Schedule(2, 4e-3),
        finishing_share=1,
        retune_heads=True,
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
                for_transformer=50_000,
            ),
            Source("novak", "Kralj Novak et al. 2015", held_out=4000, for_transformer=25_000),
            Source(
                "goemotions",
                "Demszky et al. 2020",
                "Apache-2.0",
                "emotions_fine",
                for_transformer=30_000,
            ),
            Source(
                "emoevent",
                "Plaza-del-Arco et al. 2020",
                f"{NO_LICENCE}; citation requested",
                for_transformer=6000,
            ),
        ),
        unlabelled=(Source("tweets_with_emoji", '"Tweets With Emoji", ericwang1011 2023'),),
        vectors_base="FacebookAI/roberta-base",
        fasttext_epochs=3,
        transformer_base="sentence-transformers/all-MiniLM-L6-v2",
        transformer_frozen_share=0,
        transformer_schedule=Schedule(1, 1.2e-4, 32),
        taught_posts=180_000,
        taught_from_one_source=250_000,
        taught_characters=280,
        transformer_share=0.7,
        more_taught_posts=0,
        lstm_teachers=((_BOTH_WAYS, False),),
        schedule=Schedule(2, 4e-3),
        finishing_share=0.5,
    ),
}
