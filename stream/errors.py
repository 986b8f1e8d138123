class StreamError(Exception):
    """A source or a broker cannot be used; the message says why and what to do."""


class BadPostError(Exception):
    """One record is unusable. `reason` is a few words that many share, `detail` is its own."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason
        self.detail = detail
