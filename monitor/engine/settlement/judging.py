"""The part of a settlement that can be rewound: a balance on the tickets, and its drafts."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from monitor.alerts.rules.unaccounted import unaccounted
from monitor.anomaly.stream.memory import usual_spacing
from monitor.arrays import Floats, Ints
from monitor.clock import DAY, span
from monitor.engine.settlement import drafts
from monitor.engine.settlement.away import StandIns
from monitor.engine.settlement.drafts import LAPSE, Draft
from monitor.engine.settlement.past import Past
from monitor.engine.settlement.pool import Pool
from monitor.engine.settlement.rows import Cursor, rows_of
from monitor.engine.settlement.standing import LOOKBACK, Standing
from monitor.engine.settlement.unticketed import UnticketedLines
from monitor.ingest.tickets.ticket import in_force
from monitor.inventory.ledger import blank_ledger, is_booked
from monitor.inventory.model import Model
from monitor.inventory.noise import FEW
from monitor.inventory.paperwork import Paperwork
from monitor.inventory.state import CHART, FAULTS, FINDINGS, SUSPECT, Finding
from monitor.records import Records

# The other findings are about the gauge and the probe, which the prompt balance has judged.
_REPORTED = (*range(SUSPECT + 1, FAULTS), *range(CHART, FINDINGS))
# With readings coming in and none usable for this long, someone has to know.
_LONGEST_LAPSE = 3 * DAY


@dataclass
class Judged:
    # The booked entries.
    times: Ints
    ledger: Records
    # Each draft as it stood when it began and when it ended, in that order.
    changes: list[Draft]


@dataclass
class Judging:
    pool: Pool
    # The readings up to this time have been judged.
    horizon: int
    cursor: Cursor
    standing: Standing
    stand_ins: StandIns
    unticketed: UnticketedLines
    model: Model | None = None
    open: dict[str, Draft] = field(default_factory=dict)
    # The last usable reading, or the start.
    usable_at: int = 0

    @classmethod
    def new(cls, pool: Pool, start: int, joined: Mapping[str, int]) -> Self:
        cursor = Cursor.new(pool, [joined.get(tank, 0) for tank in pool.tanks])
        parts = Standing.new(pool), StandIns.new(pool), UnticketedLines.new(pool)
        return cls(pool, start, cursor, *parts, usable_at=start)

    def judge(self, past: Past, until: int, posted_by: int) -> Judged:
        """With no model yet, these readings are its warm-up."""
        pool, margin = self.pool, self.pool.slack + self.pool.reach
        first = min(self.cursor.time or self.horizon, self.horizon - LOOKBACK)
        tickets = in_force(past.tickets(first - margin, until + margin), posted_by)
        paperwork = Paperwork(tickets, pool.places, pool.slack)
        carried = self.cursor, self.stand_ins, self.unticketed
        rows = rows_of(pool, past, paperwork, *carried, self.horizon, until, self.model is None)
        spoiled, gauges = self.standing.check(pool, paperwork, rows)
        times, samples = rows.times[: rows.due][~spoiled], rows.samples.compress(~spoiled)

        ledger, changes = self._balance(times, samples, rows.away_until[~spoiled], rows.restated[~spoiled])
        ledger["inferred_m3"] += rows.inferred[~spoiled]
        for one in unaccounted(pool.subject(pool.name), times, ledger, self.stand_ins.last_entry):
            draft = Draft(one.kind, replace(one, raised=pool.due_at(one.raised)), one.raised)
            changes += self._note(draft, one.raised)
        changes += self._lapses(rows.read_at, rows.times[: rows.due])
        for stuck in gauges:
            changes += self._note(drafts.of_stuck_gauge(pool, stuck), stuck.freed)
        self.horizon, booked = until, is_booked(ledger)
        changes.sort(key=lambda draft: draft.incident.cleared or draft.incident.raised)
        return Judged(times[booked], ledger.compress(booked), changes)

    def _balance(
        self, times: Ints, samples: Records, away_until: Ints, restated: Floats
    ) -> tuple[Records, list[Draft]]:
        if self.model is None:
            if len(times) < FEW:
                return blank_ledger(len(times)), []
            self.model, followed = Model.fit(
                self.pool.equipment, usual_spacing(times), times, samples, away_until, restated
            )
            return followed.ledger, list(self._begun_and_ended(self.model.tank.findings, int(times[-1])))
        self.model.tune(self.pool.model.sensitivity, span(self.pool.model.adopt_after))
        followed, findings = self.model.follow(times, samples, away_until, restated), self.model.tank.findings
        changes = [draft for time, found in followed.changes for draft in self._begun_and_ended(found, time)]
        for number in _REPORTED if self.open else ():
            if (cause := _cause(number, findings[number])) in self.open:
                self.open[cause] = drafts.of_finding(
                    self.pool, cause, number, findings[number], self.open[cause]
                )
        return followed.ledger, changes

    def _begun_and_ended(self, findings: Sequence[Finding], time: int) -> Iterator[Draft]:
        for number in _REPORTED:
            finding, cause = findings[number], _cause(number, findings[number])
            # A finding may end and begin anew at one reading.
            for earlier in [
                key for key in self.open if key.startswith(f"balance {number} ") and key != cause
            ]:
                yield from self._note(self.open[earlier], time)
            if bool(finding.active) != (cause in self.open):
                draft = drafts.of_finding(self.pool, cause, number, finding, self.open.get(cause))
                yield from self._note(draft, None if finding.active else time)

    def _lapses(self, read_at: Ints, usable: Ints) -> Iterator[Draft]:
        longest = max(_LONGEST_LAPSE, FEW * self.pool.every)
        starts = np.append(self.usable_at, usable)
        overdue = np.append(read_at, np.iinfo(np.int64).max)[
            np.searchsorted(read_at, starts + longest, "right")
        ]
        ends = np.append(usable, np.iinfo(np.int64).max)
        ongoing = (np.arange(len(starts)) == 0) & (LAPSE in self.open)
        for index in np.flatnonzero((overdue < ends) | ongoing).tolist():
            draft = self.open.get(LAPSE) or drafts.of_lapse(
                self.pool, int(starts[index]), int(overdue[index])
            )
            yield from self._note(draft, int(usable[index]) if index < len(usable) else None)
        self.usable_at = int(starts[-1])

    def _note(self, draft: Draft, ended: int | None) -> Iterator[Draft]:
        """Begin it unless it is open, and end it at that reading."""
        if draft.cause not in self.open:
            self.open[draft.cause] = draft
            yield draft
        if ended is not None:
            del self.open[draft.cause]
            yield draft.cleared_at(self.pool.due_at(ended))

    def state(self) -> dict[str, Any]:
        has_rates = any(any(roles.equipment.rated) for roles in self.pool.roles)
        return {
            "horizon": self.horizon,
            "cursor": deepcopy(vars(self.cursor)),
            "standing": deepcopy(vars(self.standing)),
            "stand_ins": deepcopy(vars(self.stand_ins)),
            **({"unticketed": deepcopy(vars(self.unticketed))} if has_rates else {}),
            **(self.model.state("model") if self.model else {"model": None}),
            "open": [draft.state() for draft in self.open.values()],
            "usable_at": self.usable_at,
        }

    @classmethod
    def restore(cls, pool: Pool, state: dict[str, Any]) -> Self:
        cursor, standing = Cursor(**deepcopy(state["cursor"])), Standing(**deepcopy(state["standing"]))
        model = None if state["model"] is None else Model.restore(pool.equipment, state, "model")
        # An earlier release kept none.
        stand_ins = StandIns(**deepcopy(state["stand_ins"])) if "stand_ins" in state else StandIns.new(pool)
        open_drafts = {draft.cause: draft for draft in map(Draft.restore, state["open"])}
        lines = state.get("unticketed")
        unticketed = UnticketedLines(**deepcopy(lines)) if lines else UnticketedLines.new(pool)
        parts = cursor, standing, stand_ins, unticketed
        return cls(pool, state["horizon"], *parts, model, open_drafts, state["usable_at"])


def _cause(number: int, finding: Finding) -> str:
    return f"balance {number} {finding.count}"
