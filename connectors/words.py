"""Counts, lists and names, as a sentence gives them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], shown: int = 3) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def printable(text: str) -> str:
    """Names and notes are other people's text, which must neither steer a terminal nor begin a line."""
    return "".join(character if character.isprintable() else " " for character in text)
