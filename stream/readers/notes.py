"""What the counts of a replay do not tell."""

from collections.abc import Iterator
from dataclasses import dataclass, field

_SKIPPED_SHOWN = 5


@dataclass
class Notes:
    # Where times without a zone were taken to be, and why.
    zones: set[str] = field(default_factory=set)
    # The names in `meta` that some record had a field for.
    extras: set[str] = field(default_factory=set)
    # Posts that were kept though some of their characters are lost.
    damaged: int = 0
    # Why each file in a folder or an archive that holds no posts was passed over.
    skipped: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield from (f"Times without a zone were read in {zone}." for zone in sorted(self.zones))
        if self.damaged:
            yield f"Posts with unreadable characters, kept as \ufffd: {self.damaged:,}."
        yield from (f"Skipped: {reason}" for reason in self.skipped[:_SKIPPED_SHOWN])
        if len(self.skipped) > _SKIPPED_SHOWN:
            yield f"Skipped {len(self.skipped) - _SKIPPED_SHOWN:,} more files without posts."
