"""Import past events, such as a shift log that someone kept in a spreadsheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Literal, get_args

from connectors.layout import DateOrder
from connectors.words import counted, some_of
from monitor.operations.event_table import read_events
from monitor.operations.operator import Operator, ReportedEvent
from monitor.operations.rights import require
from monitor.operations.views.incidents import VerdictView
from monitor.store.operators import verdicts
from monitor.store.operators.verdicts import Said, Verdict, window_subject

Outcome = Literal["new", "changed", "unchanged", "left_withdrawn", "left_changed"]
_WORDS: dict[Outcome, str] = {
    "new": "new",
    "changed": "changed",
    "unchanged": "already there",
    "left_withdrawn": "left withdrawn",
    "left_changed": "left as changed since",
}


@dataclass(frozen=True)
class Imported:
    # By the row's number in the file.
    outcomes: dict[int, Outcome]
    # Those now in force on the file's windows, in its order.
    verdicts: list[VerdictView]
    # What had to be assumed to read the file.
    assumed: Sequence[str]

    @property
    def counts(self) -> dict[Outcome, int]:
        found = Counter(self.outcomes.values())
        return {outcome: found[outcome] for outcome in get_args(Outcome)}

    def in_words(self) -> str:
        counts = (f"{n:,} {_WORDS[outcome]}" for outcome, n in self.counts.items() if n or outcome == "new")
        sentences = [f"Read {counted(len(self.outcomes), 'event')}: {', '.join(counts)}."]
        if left := [f"row {row}" for row, outcome in self.outcomes.items() if outcome.startswith("left")]:
            sentences.append(f"Not taken: {some_of(left)}. To bring one back, report that event by hand.")
        return " ".join([*sentences, *self.assumed])


def import_events(
    operator: Operator, file: BinaryIO, name: str, date_order: DateOrder | None = None
) -> Imported:
    """A wrong row stops all. What has been withdrawn or replaced is never brought back."""
    require(operator.role, "mark_real")
    events, assumed = read_events(operator.store, file, name, date_order)
    subjects = {row: window_subject(one.asset, one.start, one.end) for row, one in events.items()}
    with operator.store.reading() as connection:
        in_force = verdicts.about(connection, list(subjects.values()))
        said = verdicts.said_of_windows(connection, sorted({one.asset for one in events.values()}))
    outcomes = {
        row: _outcome(events[row], in_force.get(subject), said.get(subject, ()))
        for row, subject in subjects.items()
    }
    taken = [row for row, outcome in outcomes.items() if outcome in ("new", "changed")]
    given = dict(zip(taken, operator.report([events[row] for row in taken]), strict=True))
    views = [
        given.get(row) or VerdictView.model_validate(in_force[subject])
        for row, subject in subjects.items()
        if outcomes[row] != "left_withdrawn"
    ]
    return Imported(outcomes, views, assumed)


def _outcome(event: ReportedEvent, in_force: Verdict | None, said: Sequence[Said]) -> Outcome:
    if in_force is None:
        return "left_withdrawn" if said and said[-1].real is None else "new"
    if event.real != in_force.real:
        # Whatever the row's note says by now, its verdict has been overturned.
        return "left_changed" if any(one.real == event.real for one in said) else "changed"
    if event.note == in_force.note:
        return "unchanged"
    return "left_changed" if Said(event.real, event.note) in said else "changed"
