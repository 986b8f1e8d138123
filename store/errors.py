class StoreError(Exception):
    """The store cannot do what was asked; the message says why and what to do."""


class StoreUnavailableError(StoreError):
    """The store is down, busy or full. Every write is idempotent, so trying again is safe."""


class QueryError(StoreError):
    """ClickHouse refused a statement, and would refuse it again."""
