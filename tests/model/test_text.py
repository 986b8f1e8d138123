import jieba
import pytest
from emoji import EMOJI_DATA, STATUS
from hypothesis import given
from hypothesis import strategies as st

from moodwire.model.text import chinese
from moodwire.model.text.emojis import plain_form, split_emojis
from moodwire.model.text.language import declared_language, detect_language
from moodwire.model.text.parse import parse
from moodwire.model.text.tokens import TOKENIZERS

STANDARD = [e for e, data in EMOJI_DATA.items() if data["status"] == STATUS["fully_qualified"]]


def test_every_standard_emoji_is_one_token_even_between_letters():
    assert [e for e in STANDARD if split_emojis(f"a{e}好") != ("a 好", [e])] == []


@given(st.lists(st.sampled_from(STANDARD), max_size=8), st.sampled_from(["", "x", "好", " "]))
def test_emoji_that_touch_each_other_are_told_apart(emojis, between):
    assert split_emojis(between.join(emojis))[1] == emojis


@pytest.mark.parametrize(
    ("text", "emojis"),
    [
        ("❤ and ❤️ and ❤︎", ["❤️"] * 3),
        ("1⃣ #️⃣ 2020 #1 *", ["1️⃣", "#️⃣"]),
        ("Brand® © 2020 ™ → ★ ①", []),
        ("newer than any data \U0001faff\U0001fc00", ["\U0001faff", "\U0001fc00"]),
        ("好[泪][淚][doge][小黄人得意]", ["[泪]", "[泪]", "[doge]", "[小黄人得意]"]),
        ("[超话][视频][地点][1][sic][NAME][alive]", []),
        ("[😭] [[泪]]", ["😭", "[泪]"]),
    ],
)
def test_emoji_are_found_in_one_spelling_and_lookalikes_are_not(text, emojis):
    assert split_emojis(text)[1] == emojis


def test_skin_tone_does_not_change_an_emoji_for_the_network():
    assert plain_form("👍🏿") == plain_form("👍") != plain_form("👎")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("太难过了//@someone:好开心[哈哈]//@other:哈哈", "太难过了"),
        ("转发微博//@someone:气死我了", ""),
        ("轉發微博", ""),
        ("好看 http://example.org/a//@someone:太可怕了[怒]", "好看"),
        ("//@someone:气死我了//@other:哈哈", "气死我了"),
        ("RT @someone: good news https://example.org/a?b=@c", "good news"),
        ("@开心的名字 今天下雨", "今天下雨"),
        ("@user今天真开心", "今天真开心"),
        ("ＧＯＯＤ！１２３", "GOOD!123"),
        ("fish &amp; chips aren’t bad", "fish & chips aren't bad"),
        ("好\u200b看 O网页链接 展开全文c", "好看"),
    ],
)
def test_only_the_authors_own_words_are_read(text, words):
    assert parse(text)[:2] == (words, [])


@pytest.mark.parametrize(
    ("lang", "texts"),
    [
        (
            "zh",
            [
                "今天真好",
                "今天天氣真好",
                "今天的meeting好boring",
                "我の生活真开心",
                "[泪]",
                "转发微博",
                "好",
            ],
        ),
        (
            "en",
            [
                "I love 北京 so much today",
                "lol",
                "so sad",
                "😭",
                "ＬＯＶＥ ｉｔ",
                "oh hey",
                "I'm babysitting",
                "Qatar vs Ecuador tonight",
            ],
        ),
        (
            "other",
            [
                "今日はとても楽しかったです",
                "東京に行く",
                "ありがとう😊",
                "오늘 정말 행복해요",
                "Hoy es un día muy bonito 😊",
            ],
        ),
        (
            "other",
            [
                "no me gusta nada",
                "Je suis très content",
                "Das ist wirklich schlecht",
                "Eu te amo muito",
                "Сегодня хороший день",
            ],
        ),
        (
            "other",
            [
                "أنا سعيد جدا",
                "Aku sangat senang hari ini",
                "te quiero",
                "",
                "   ",
                "12345",
                "https://example.org",
            ],
        ),
    ],
)
def test_language_is_detected(lang, texts):
    assert {text: detect_language(parse(text)) for text in texts} == dict.fromkeys(texts, lang)


@pytest.mark.parametrize(
    ("text", "tag", "lang"),
    [
        ("😭", "zh-CN", "zh"),
        ("Triplete", "en-GB", "en"),
        ("東京大学", "ja", "other"),
        ("what a day this was", "English", "en"),
        ("今天真好", "en", "zh"),
        ("what a day this was", "und", "en"),
    ],
)
def test_a_declared_language_is_believed_unless_the_script_differs(text, tag, lang):
    assert detect_language(parse(text), declared_language(tag)) == lang


def test_segmentation_is_jiebas():
    for text in (
        "我们今天在武汉市长江大桥上看到了非常美丽的风景",
        "口罩又卖完了,真让人着急!希望疫情早点结束",
        "他说的确实在理,结婚的和尚未结婚的都来了",
        "这部电影一点都不好看,浪费了两个小时",
    ):
        assert chinese.segment(text) == jieba.lcut(text, HMM=False)


def test_english_tokens_keep_what_carries_feeling():
    tokens = TOKENIZERS["en"].tokens("Sooooo good!!! don't :( #SoHappyNow at 10:30 <3")
    assert tokens == [
        "soo",
        "good",
        "!!",
        "don't",
        ":(",
        "#",
        "so",
        "happy",
        "now",
        "at",
        "0",
        "<3",
    ]
