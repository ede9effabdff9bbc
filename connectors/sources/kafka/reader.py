"""A Kafka topic as a stream of batches. The store, not Kafka, says where each partition goes on."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from kafka import errors

from connectors.access import cause
from connectors.errors import Unavailable, UserError
from connectors.formats.unreadable import Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.base import Batch, Checked, Fetched, Position, StreamSource
from connectors.sources.kafka.member import Member
from connectors.sources.kafka.merge import Merger
from connectors.sources.kafka.settings import KafkaSettings
from connectors.sources.kafka.stretch import Message, Stretch
from connectors.words import some_of

log = logging.getLogger(__name__)
# A poll of a dead broker looks like a poll of an idle one, so the brokers are asked a question this often.
PROBE_SECONDS = 5.0
# So many new messages at once are a backlog, of which the other partitions may have had their share.
_BURST = 500


def open_reader(settings: KafkaSettings, layout: ReadingsSettings) -> StreamSource:
    return KafkaSource(settings, layout)


class KafkaSource:
    def __init__(self, settings: KafkaSettings, layout: ReadingsSettings) -> None:
        self._settings, self._layout = settings, layout
        self._config = settings.consumer_config()
        self._member: Member | None = None
        self._topic_id: str | None = None
        self._assignment: set[int] | None = None
        # By claimed partition: the next offset to deliver, and the next after what is stored.
        self._next: dict[int, int] = {}
        self._stored: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        # The ends as the brokers were last asked, which exclude open transactions: so far can each be read.
        self._readable: dict[int, int] = {}
        # Claimed, and out of reach. Each stays so until `_go_on` has checked its offset again.
        self._away: set[int] = set()
        # Not yet resumed: those that the store does not know, and those that it knows of an earlier topic.
        self._fresh: set[int] = set()
        self._remade: set[int] = set()
        self._merger = self._new_merger(())
        self._probe_at = 0.0
        self._revoked: list[str] = []
        self._jumps: list[Batch] = []

    def check(self) -> Checked:
        with self._explained():
            member = Member(self._config, self._settings.topic)
            try:
                starts = member.starts(member.partitions)
                ends = member.ends(starts)
            finally:
                member.close()
        if member.away:
            raise Unavailable(self._outage(member.away))
        held = sum(ends.values()) - sum(starts.values())
        topic, partitions = self._settings.topic, len(member.partitions)
        return Checked(f"topic {topic}: partitions {partitions}, messages about {held:,}")

    def poll(self, claim: Callable[[str], Position], timeout: float) -> Fetched:
        batches: list[Batch] = []
        with self._explained():
            member = self._connected()
            # Losses are told alone, before a partition that comes back is claimed again.
            if not self._revoked:
                self._claim(member, claim)
                if self._away - member.away and not self._jumps:
                    self._go_on(member)
                batches = self._jumps or self._fetch(member, timeout)
        revoked, self._revoked, self._jumps = self._revoked, [], []
        away = [str(partition) for partition in sorted(self._away)]
        return Fetched(batches, revoked, away, self._outage(self._away) if away else None)

    def acknowledge(self, batches: Sequence[Batch]) -> None:
        offsets = {int(batch.partition): batch.position["offset"] for batch in batches}
        offsets = {partition: offset for partition, offset in offsets.items() if partition in self._next}
        if self._member and offsets:
            self._stored |= offsets
            self._member.commit(offsets)

    def rewind(self) -> None:
        # The commit may have failed because another worker took over. Only a new assignment can tell.
        self._stored = {}
        self.close()

    def lag(self) -> dict[str, int] | None:
        if self._assignment is None or self._assignment - self._next.keys() or self._jumps:
            return None
        return {
            str(partition): max(0, self._ends[partition] - self._next[partition])
            for partition in self._assignment - self._away
        }

    def merging(self) -> bool:
        return self._merger.scattered and bool(self._merger.ends() or self._unfinished())

    def close(self) -> None:
        member, self._member = self._member, None
        if member:
            member.close(self._stored)
        self._follow(None)

    def _connected(self) -> Member:
        if self._member and self._member.topic_id not in (None, self._topic_id):
            self.rewind()
        if self._member is None:
            self._member = self._new_member()
            self._topic_id = self._member.topic_id
            self._member.join()
        if time.monotonic() >= self._probe_at:
            self._probe(self._member, self._assignment or self._member.partitions)
        return self._member

    def _probe(self, member: Member, partitions: Collection[int]) -> None:
        ends = member.ends(partitions)
        self._ends |= ends
        self._readable |= ends
        self._away |= member.away & self._next.keys()
        self._probe_at = time.monotonic() + PROBE_SECONDS

    def _new_member(self) -> Member:
        return Member(self._config | {"group_id": self._settings.group}, self._settings.topic)

    def _new_merger(self, partitions: Collection[int]) -> Merger:
        return Merger(partitions)

    def _follow(self, assignment: set[int] | None) -> None:
        """At each assignment every partition counts as lost: another worker may have had it in between."""
        self._revoked += [str(partition) for partition in self._next]
        self._assignment, self._next, self._stored, self._jumps = assignment, {}, {}, []
        self._away, self._fresh, self._remade = set(), set(), set()
        self._merger = self._new_merger(())

    def _claim(self, member: Member, claim: Callable[[str], Position]) -> None:
        unclaimed = sorted((self._assignment or set()) - self._next.keys())
        if not unclaimed:
            return
        positions = {partition: claim(str(partition)) for partition in unclaimed}
        known = {
            partition: position
            for partition, position in positions.items()
            if isinstance(position, dict) and position.get("topic") == self._settings.topic
        }
        self._fresh = positions.keys() - known.keys()
        self._remade = {
            partition
            for partition, position in known.items()
            if self._topic_id and position.get("topic_id") not in (None, self._topic_id)
        }
        stored = {partition: known[partition]["offset"] for partition in known.keys() - self._remade}
        self._next |= dict.fromkeys(unclaimed, 0) | stored
        self._stored |= stored
        self._go_on(member)
        if stored:
            member.commit(stored)

    def _go_on(self, member: Member) -> None:
        """Resume each partition at its next offset or, if Kafka has no such offset, at its first."""
        starts = member.starts(self._next)
        self._probe(member, starts)
        self._away = member.away & self._next.keys()
        self._merger = self._new_merger(self._next)
        member.hold(self._away)
        for partition in sorted(self._next.keys() - self._away):
            wanted, start, end = self._next[partition], starts[partition], self._ends[partition]
            if partition in self._fresh and self._settings.options.get("auto_offset_reset") == "latest":
                self._jumps.append(self._batch(partition, Stretch([], end, self._layout)))
            elif partition in self._fresh:
                self._next[partition] = start
            elif partition in self._remade:
                self._jump(partition, start, "the topic was made anew; it is read from its start")
            elif wanted < start:
                lost = f"Kafka deleted {start - wanted:,} messages unread; lengthen the topic's retention"
                self._jump(partition, start, lost)
            elif wanted > end:
                self._jump(partition, start, f"the partition ends at offset {end}; it is read from its start")
            member.resume(partition, self._next[partition])
        self._fresh &= self._away
        self._remade &= self._away

    def _jump(self, partition: int, offset: int, reason: str) -> None:
        note = Unreadable(self._where(partition, self._next[partition]), reason, "")
        log.warning("%s: %s", note.where, reason)
        self._jumps.append(self._batch(partition, Stretch([], offset, self._layout), note))

    def _fetch(self, member: Member, timeout: float) -> list[Batch]:
        """Fetch until something may be delivered, or nothing more comes."""
        while True:
            held, short = self._merger.ends(), self._merger.short() - self._away
            # A partition with nothing more to give is not waited for, and neither is the only one with any.
            unfinished = self._unfinished()
            awaited, alone = short & unfinished, len(unfinished | held.keys()) == 1
            if held and (alone or not awaited):
                released = self._merger.release(() if alone else unfinished)
                self._next |= {partition: stretch.end for partition, stretch in released}
                return [self._batch(partition, stretch) for partition, stretch in released]
            if member.assignment is self._assignment:
                # The broker keeps a fetch of idle partitions waiting, and the next one with it.
                member.fetch_only(awaited or short, self._next)
            if not self._hold_more(member, timeout):
                return self._jumps

    def _hold_more(self, member: Member, timeout: float) -> bool:
        try:
            records = member.poll(timeout)
        except errors.OffsetOutOfRangeError:
            self._go_on(member)
            return False
        if member.assignment is not self._assignment:
            self._follow(member.assignment)
            return False
        fetched, news = self._fetched(), 0
        for partition, known in fetched.items():
            messages = [
                Message(record.offset, self._where(partition, record.offset), record.value, record.key)
                for record in records.get(partition, ())
            ]
            offset, end = member.progress(partition)
            offset = max(offset or 0, messages[-1].offset + 1 if messages else known)
            if offset > known:
                self._ends[partition] = max(end or 0, offset)
                self._merger.add(partition, Stretch(messages, offset, self._layout))
                news += max(0, offset - max(known, self._readable[partition]))
        if news >= _BURST and len(fetched) > 1:
            self._probe(member, fetched)
        return fetched != self._fetched()

    def _fetched(self) -> dict[int, int]:
        """Of the partitions that can be fetched."""
        fetched = self._next | self._merger.ends()
        return {partition: offset for partition, offset in fetched.items() if partition not in self._away}

    def _unfinished(self) -> set[int]:
        return {
            partition for partition, offset in self._fetched().items() if offset < self._readable[partition]
        }

    def _batch(self, partition: int, stretch: Stretch, *notes: Unreadable) -> Batch:
        self._next[partition] = stretch.end
        return Batch(
            stretch.decoded.table,
            {"topic": self._settings.topic, "topic_id": self._topic_id, "offset": stretch.end},
            [*notes, *stretch.decoded.unreadable],
            partition=str(partition),
            backlog=stretch.end < self._ends[partition] or partition in self._away or self.merging(),
        )

    def _outage(self, away: Collection[int]) -> str:
        which = some_of([str(partition) for partition in sorted(away)], 12)
        return (
            f"no leader answers for partition{'s' * (len(away) > 1)} {which} of the topic"
            f" {self._settings.topic}; check the brokers. Any others are read, and the rest once it is back"
        )

    def _where(self, partition: int, offset: int) -> str:
        return f"{self._settings.topic} partition {partition} offset {offset}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the client's errors into messages. After one, nothing of the connection is trusted again."""
        try:
            yield
        except (errors.KafkaError, OSError) as error:
            self.rewind()
            reason = cause(error, self._config.get("sasl_plain_password"), self._config.get("ssl_password"))
            servers = ", ".join(self._settings.servers)
            if isinstance(error, errors.KafkaConfigurationError):
                raise UserError(
                    f"the options of the source {self._settings.name} are wrong: {reason}"
                ) from None
            if isinstance(error, errors.KafkaTimeoutError | TimeoutError):
                reason = "no answer"
            if isinstance(error, errors.SaslAuthenticationFailedError):
                reason += "; check the keys under sasl"
            elif isinstance(error, errors.KafkaTimeoutError | errors.KafkaConnectionError | OSError):
                reason += "; check that it runs, and that it accepts the keys under sasl and tls"
            raise Unavailable(f"cannot read Kafka at {servers}: {reason}") from None
