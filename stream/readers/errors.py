from moodwire.stream.errors import StreamError


class NotPostsError(StreamError):
    """A file holds no posts at all, as a README or a list of users does."""


class BombError(StreamError):
    """A file unpacks to far more than any real dump does."""
