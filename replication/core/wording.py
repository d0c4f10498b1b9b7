"""Phrases and file names that are made from a user's text."""

import re
import unicodedata
from collections.abc import Iterable

LONGEST_SLUG = 60


def listed(items: Iterable[str]) -> str:
    """The items as in a sentence: "a", "a and b", "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def slugs(names: Iterable[str]) -> dict[str, str]:
    """A part of a file name for each name. No two are equal, even on a file system that ignores case."""
    chosen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = re.sub(r"[^a-z0-9_]+", "-", letters)[:LONGEST_SLUG].strip("-") or "unnamed"
        slug, copies = stem, 1
        while slug in chosen.values():
            copies += 1
            slug = f"{stem}-{copies}"
        chosen[name] = slug
    return chosen
