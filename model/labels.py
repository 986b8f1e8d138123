"""The names of languages and labels. Light enough for any package to import."""

LANGUAGES = ("zh", "en", "other")
SCORED_LANGUAGES = ("zh", "en")
POLARITIES = ("positive", "neutral", "negative")
SEVEN_EMOTIONS = ("happy", "appreciated", "angry", "sad", "scared", "disgusted", "surprised")
EMOTIONS = (*SEVEN_EMOTIONS, "none")
LABELS = (*POLARITIES, *EMOTIONS)
EMOJI_USAGES = ("none", "strengthening", "reversing", "uncertain")

# A network spreads its probability over these pairs alone, so its two answers always agree.
MOODS = (
    ("positive", "happy"),
    ("positive", "appreciated"),
    ("positive", "surprised"),
    ("positive", "none"),
    ("neutral", "surprised"),
    ("neutral", "none"),
    ("negative", "angry"),
    ("negative", "sad"),
    ("negative", "scared"),
    ("negative", "disgusted"),
    ("negative", "surprised"),
    ("negative", "none"),
)
