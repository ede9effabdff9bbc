"""Markdown tables, a line at a time."""


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def head(*titles: str) -> str:
    return row(*titles) + "\n|---|" + "--:|" * (len(titles) - 1)
