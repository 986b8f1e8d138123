"""Brings a store's schema up to date from the numbered files in migrations/.

There are no transactions, and several processes may start at once, so every statement in a
migration must be safe to run twice.
"""

from pathlib import Path

from moodwire.store.engines.base import Engine
from moodwire.store.errors import StoreError

MIGRATIONS = {
    int(path.name.partition("_")[0]): path
    for path in sorted((Path(__file__).parent / "migrations").glob("*.sql"))
}


def schema_version(engine: Engine) -> int:
    if not any(rows[0][0] for _, rows in engine.read("EXISTS TABLE schema_versions")):
        return 0
    return max(rows[0][0] for _, rows in engine.read("SELECT max(version) FROM schema_versions"))  # type: ignore[no-any-return]


def migrate(engine: Engine, target: int = max(MIGRATIONS)) -> None:
    current = schema_version(engine)
    if current > target:
        raise StoreError(
            f"this store has schema version {current}, and this release knows versions up to "
            f"{target}; upgrade Moodwire. The store is unchanged"
        )
    for version in range(current + 1, target + 1):
        for statement in MIGRATIONS[version].read_text("utf-8").split(";\n"):
            if statement.strip():
                engine.execute(statement)
        engine.execute(
            "CREATE TABLE IF NOT EXISTS schema_versions (version UInt32) "
            "ENGINE = ReplacingMergeTree ORDER BY version"
        )
        engine.execute(f"INSERT INTO schema_versions SELECT toUInt32({version})")
