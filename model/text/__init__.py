"""From a raw post to the words and emoji that a network reads."""
