"""From messages to readings, without a broker."""

import json
import math

import pytest

from connectors.sources.mqtt.message import Message
from connectors.sources.mqtt.plain import Values
from connectors.sources.mqtt.sparkplug import Sparkplug
from monitor.config.site import Site
from monitor.ingest.intake import Intake
from tests.connectors.sources.mqtt.edge import Edge, metric

HOUR = 3_600_000
NOON = 1_750_000_000_000 // HOUR * HOUR


def at(hours):
    return NOON + round(hours * HOUR)


def site_with(readings=None, **source):
    return Site.model_validate(
        {
            "readings": {"time": "time", "asset": "tank", "every": "1h", **(readings or {})},
            "instances": {"live": {"kind": "measurement", "fields": ["level", "meter"]}},
            "sources": [{"type": "mqtt", "host": "localhost", "topics": ["spBv1.0/#"], **source}],
        }
    )


class Host:
    """A decoder and the intake behind it."""

    def __init__(self, readings=None, **source):
        site = site_with(readings, **source)
        self._layout, self._settings = site.readings_of(site.sources[0]), site.sources[0]
        sparkplug = site.sources[0].payload == "sparkplug"
        self.decoder = Sparkplug(self._settings, self._layout, None) if sparkplug else Values(self._layout)
        self._intake, self._taken, self.notes, self.values = Intake(site, self._layout), [], [], {}

    def _take(self, decoded):
        self.notes += [note.reason for note in decoded.unreadable]
        self.values |= {row["#topic"]: row["value"] for row in decoded.table.to_dicts()}
        self._taken.append(self._intake.take(decoded.table, None))

    def hear(self, hours, *messages, **flags):
        self._take(self.decoder.decode([Message(*one, 1000 * at(hours), **flags) for one in messages], None))

    def wait(self, hours):
        self._take(self.decoder.decode([], 1000 * at(hours)))

    def restart(self):
        state = json.loads(json.dumps(self.decoder.state()))
        self.decoder = Sparkplug(self._settings, self._layout, state)
        self._take(self.decoder.interrupted())

    def bad_cells(self):
        return [cell.text for part in self._taken for cell in part.bad_cells]

    def readings(self):
        """Level and meter, by the hours after noon."""
        parts = [part.readings for part in (*self._taken, self._intake.flush(None))]
        return {
            (time / 1000 - NOON) / HOUR: tuple(None if math.isnan(n) else n for n in numbers)
            for part in parts
            for time, numbers in zip(part.times.tolist(), part.numbers.tolist(), strict=True)
        }


@pytest.fixture
def edge():
    return Edge()


@pytest.fixture
def host(edge):
    host = Host()
    host.hear(0, edge.birth(at(0), 7), edge.report("T1", at(0), level=5, meter=100))
    return host


def test_a_tank_at_rest_has_a_reading_in_every_slot(host, edge):
    host.hear(1.5, edge.report("T1", at(1.5), level=4, meter=100))
    host.wait(3.1)
    assert host.readings() == {0: (5, 100), 1: (5, 100), 2: (4, 100), 3: (4, 100)}
    assert not host.notes and host.decoder.outage() is None


def test_values_are_held_by_the_clock_of_their_node(edge):
    host = Host()
    host.hear(50, edge.birth(at(0)), edge.report("T1", at(0), level=5, meter=100))
    host.wait(51.1)
    assert host.readings() == {0: (5, 100), 1: (5, 100)}


def test_a_node_whose_clock_was_never_set_goes_by_ours(edge):
    host = Host()
    host.hear(0, edge.birth(5000), edge.report("T1", 5000, level=5, meter=100))
    host.wait(1.1)
    assert host.readings() == {0: (5, 100), 1: (5, 100)}


def test_a_change_that_was_slow_to_come_corrects_the_held_value(host, edge):
    host.wait(1.01)
    host.hear(1.01, edge.send("DDATA", "T1", at(1.01), metric(alias=1, time=at(0.9), double=130)))
    assert host.readings()[1] == (5, 130)


def missed(host, edge):
    edge.report("T1", at(0.6), level=3, meter=100)


def unreadable(host, edge):
    host.hear(0.6, (edge.report("T1", at(0.6), level=3, meter=100)[0], b"\xff\xff"))


@pytest.mark.parametrize(
    ("break_", "why"),
    [(missed, "was missed"), (unreadable, "not be read"), (lambda host, _: host.restart(), "not connected")],
)
def test_after_a_break_an_old_level_never_meets_a_new_meter(host, edge, break_, why):
    host.hear(0.5, edge.report("T1", at(0.5), level=4, meter=100))
    break_(host, edge)
    host.hear(0.7, edge.send("DDATA", "T1", at(0.7), metric(name="meter", double=150)))
    host.wait(2.1)
    assert why in host.decoder.outage() and any(why in note for note in host.notes)
    host.hear(2.5, edge.birth(at(2.5)), edge.report("T1", at(2.5), level=3, meter=150))
    host.wait(3.1)
    assert host.readings() == {0: (5, 100), 1: (None, 150), 2: (None, 150), 3: (3, 150)}
    assert host.decoder.outage() is None


@pytest.mark.parametrize(
    ("death", "last"),
    [
        (lambda edge: edge.death(7), 1),
        (lambda edge: edge.send("DDEATH", "T1", at(1.5)), 1),
        (lambda edge: edge.death(6), 3),
        (lambda edge: edge.send("DDEATH", "T2", at(1.5)), 3),
    ],
)
def test_only_its_own_death_ends_a_value(host, edge, death, last):
    host.wait(1.4)
    host.hear(1.5, death(edge))
    host.wait(3.1)
    assert max(host.readings()) == last
    assert last == 3 or "offline" in host.decoder.outage()


def test_after_a_restart_any_death_counts(host, edge):
    host.restart()
    host.hear(0.5, edge.death(8))
    assert "offline" in host.decoder.outage()


@pytest.mark.parametrize("restart", [False, True])
def test_aliases_are_void_once_a_birth_may_have_been_missed(host, edge, restart):
    edge.report("T2", at(0.1), level=1)
    if restart:
        host.restart()
    for hour in (1, 2):
        named = metric(name="meter", double=100 + hour)
        host.hear(hour, edge.send("DDATA", "T1", at(hour), metric(alias=0, double=9), named))
    assert host.readings() == {0: (5, 100), 1: (None, 101), 2: (None, 102)}
    assert sum("no known birth" in note for note in host.notes) == 1


def test_an_unknown_alias_puts_the_others_in_doubt(host, edge):
    host.hear(0.5, edge.send("DDATA", "T1", at(0.5), metric(alias=0, double=9), metric(alias=55, double=1)))
    host.hear(2, edge.send("DDATA", "T1", at(2), metric(alias=0, double=9)))
    assert host.readings() == {0: (5, 100)}
    assert "no known birth" in host.decoder.outage()


def history(host, edge, hours, levels):
    for when, level in levels:
        old = metric(alias=0, time=at(when), historical=True, double=level)
        host.hear(hours, edge.send("DDATA", "T1", at(hours), old))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("died", [False, True])
def test_history_replaces_what_was_held_meanwhile(host, edge, order, died):
    host.wait(5.1)
    if died:
        host.hear(5.2, edge.death(7))
        host.hear(5.3, edge.birth(at(5.3)), edge.report("T1", at(5.3), level=3, meter=100))
    history(host, edge, 5.3, [(1.2, 4.5), (1.5, 4), (3.5, 5), (4.5, 3)][::order])
    host.wait(6.1)
    assert [level for _, (level, _) in sorted(host.readings().items())] == [5, 5, 4, 4, 5, 3, 3]


def test_history_for_what_was_held_before_a_restart_is_shown(host, edge):
    host.wait(2.1)
    history(host, edge, 2.1, [(1.5, 4)])
    host.restart()
    host.hear(2.3, edge.birth(at(2.3)), edge.report("T1", at(2.3), level=4, meter=100))
    history(host, edge, 2.3, [(0.5, 4.5)])
    assert host.readings()[2] == (4, 100) and "correct those readings" in host.notes[-1]


def test_an_older_value_does_not_replace_the_held_one(host, edge):
    newer, older = (metric(alias=0, time=at(when), double=level) for when, level in ((0.5, 4), (0.4, 4.5)))
    host.hear(0.5, edge.send("DDATA", "T1", at(0.5), newer, older))
    host.wait(2.1)
    assert host.readings()[2] == (4, 100)


def test_a_clock_that_steps_over_an_outage_does_not_fill_it(edge):
    host = Host()
    host.hear(10.2, edge.birth(at(0)), edge.report("T1", at(0), level=5, meter=100))
    host.hear(10.3, edge.report("T1", at(10.3), level=5, meter=101))
    host.wait(11.1)
    assert list(host.readings()) == [0, 11] and "clock has stepped" in host.notes[0]


@pytest.mark.parametrize("reborn", [False, True])
def test_values_are_held_again_once_a_fast_clock_is_put_right(edge, reborn):
    host = Host({"every": "15min"})
    host.hear(0, edge.birth(at(0.9)), edge.report("T1", at(0.9), level=5, meter=100))
    host.hear(
        0.1, *[edge.birth(at(0.1)) for _ in range(reborn)], edge.report("T1", at(0.1), level=4, meter=100)
    )
    host.wait(0.6)
    assert host.readings()[0.5] == (4, 100) and "clock has stepped" in host.notes[0]


def test_a_node_last_seen_dead_is_asked_after_a_break_and_given_up_aloud(edge):
    host = Host(rebirth=True)
    host.hear(0, edge.death())
    host.wait(1)
    assert not list(host.decoder.requests(0))
    host.restart()
    assert list(host.decoder.requests(0))
    host.wait(1000)
    assert "no longer warns" in host.notes[-1] and "Gateway" not in host.decoder.outage()


def test_the_position_does_not_grow_with_metrics_at_rest(host, edge):
    host.hear(0.5, edge.report("PLC", at(0.5), **{f"tag{n}": 1 for n in range(500)}))
    host.wait(1.1)
    assert len(json.dumps(host.decoder.state())) < 500


def test_seq_wraps_and_a_copy_is_no_gap(host, edge):
    messages = [edge.report("T1", at(0.1) + step, level=step, meter=100) for step in range(300)]
    host.hear(0.1, *messages, messages[-1])
    assert not host.notes


def test_a_historical_value_is_not_held(host, edge):
    host.hear(0.5, edge.send("DDATA", "T1", at(0.5), metric(alias=0, time=at(-3), historical=True, double=9)))
    host.wait(1.1)
    assert host.readings() == {-3: (9, None), 0: (5, 100), 1: (5, 100)}


@pytest.mark.parametrize("keys", [{"null": True}, {"double": 4, "quality": 500}, {"double": 4, "quality": 0}])
def test_a_bad_value_ends_the_good_one(host, edge, keys):
    host.hear(0.5, edge.send("DDATA", "T1", at(0.5), metric(alias=0, **keys)))
    host.wait(2.1)
    assert host.readings() == {0: (5, 100), 1: (None, 100), 2: (None, 100)}
    assert len(host.bad_cells()) == ("quality" in keys)


@pytest.mark.parametrize(
    ("datatype", "keys", "value"),
    [
        (1, {"int": 254}, -2),
        (1, {"int": 2**32 - 2}, -2),
        (2, {"int": 2**16 - 300}, -300),
        (3, {"int": 2**32 - 70_000}, -70_000),
        (4, {"long": 2**64 - 5}, -5),
        (5, {"int": 254}, 254),
        (6, {"int": 65_000}, 65_000),
        (7, {"int": 2**32 - 2}, 2**32 - 2),
        (7, {"long": 2**32 - 2}, 2**32 - 2),
        (8, {"long": 2**64 - 5}, str(2**64 - 5)),
        (9, {"single": 12.3}, 12.3),
        (11, {"boolean": True}, True),
        (12, {"string": "open"}, "open"),
    ],
)
def test_data_types_come_from_the_birth(host, edge, datatype, keys, value):
    host.hear(0, edge.send("DBIRTH", "T2", at(0), metric(name="x", alias=9, type=datatype, null=True)))
    host.hear(0, edge.send("DDATA", "T2", at(0), metric(alias=9, **keys)))
    assert host.values["Farm/Gateway/T2/x"] == value


def test_the_members_of_a_template_are_metrics(host, edge):
    tank = metric(name="T2", alias=9, type=19, members=[metric(name="level", type=2, int=1)])
    host.hear(0, edge.send("DBIRTH", "PLC", at(0), tank))
    host.hear(
        0, edge.send("DDATA", "PLC", at(0), metric(alias=9, members=[metric(name="level", int=65_535)]))
    )
    assert host.values["Farm/Gateway/PLC/T2/level"] == -1


def test_a_retained_birth_gives_aliases_but_no_values(edge):
    host, (topic, birth) = Host(), edge.report("T1", at(0), level=5, meter=100)
    host.hear(1, (f"$sparkplug/certificates/{topic}", birth), retained=True)
    host.hear(2, edge.report("T1", at(2), level=4, meter=100))
    assert host.readings() == {2: (4, None)}


@pytest.mark.parametrize("rebirth", [False, True])
def test_a_rebirth_is_asked_for_only_if_allowed_and_seldom(edge, rebirth):
    host = Host(rebirth=rebirth)
    host.hear(0, edge.send("DDATA", "T1", at(0), metric(alias=0, double=1)))
    asked = [topic for second in (0, 1, 60) for topic, _ in host.decoder.requests(second * 10**6)]
    assert asked == ["spBv1.0/Farm/NCMD/Gateway"] * 2 * rebirth


def test_a_node_that_the_topics_name_is_asked_before_it_has_spoken():
    host = Host(topics=["spBv1.0/Farm/+/Quiet/#", "spBv1.0/+/+/Other/#"], rebirth=True)
    assert [topic for topic, _ in host.decoder.requests(0)] == ["spBv1.0/Farm/NCMD/Quiet"]


def values_host(**readings):
    return Host(readings, topics=["plant/#"], payload="values")


@pytest.mark.parametrize(
    ("topic", "payload", "readings"),
    [
        ("plant/T1/level", b" 4.5\n", {2: (4.5, None)}),
        ("plant/north/T1/level", b'"4.5"', {2: (4.5, None)}),
        ("plant/T1/level", b'{"value": 4.5, "quality": "Good"}', {2: (4.5, None)}),
        ("plant/T1/level", b'{"v": 4.5, "q": true, "ts": %d}' % at(1), {1: (4.5, None)}),
        ("plant/T1/level", b'{"Value": 4.5, "Quality": "Bad"}', {2: (None, None)}),
        ("plant/T1", b'{"level": 4.5, "meter": 7, "time": %d}' % at(1), {1: (4.5, 7)}),
        ("plant/T1/level", b'{"Value": 4, "StatusCode": 0, "SourceTimestamp": %d}' % at(1), {1: (4, None)}),
        ("plant/T1/level", b'{"Value": 4.5, "StatusCode": {"Symbol": "BadSensor"}}', {2: (None, None)}),
        ("plant/T1/level", b'{"value": 4.5, "status": "fault"}', {2: (None, None)}),
        ("plant/T1", b'{"level": 4.5, "status": "filling"}', {2: (4.5, None)}),
        ("plant/T1/other", b"4.5", {}),
    ],
)
def test_a_value_for_each_topic(topic, payload, readings):
    host = values_host()
    host.hear(2, (topic, payload))
    assert host.readings() == readings and not host.notes


@pytest.mark.parametrize("time_format", ["s", "ns", "%d.%m.%Y %H:%M"])
def test_the_time_of_arrival_fits_any_time_format(time_format):
    host = values_host(time_format=time_format, timezone="Asia/Tokyo")
    host.hear(2, ("plant/T1/level", b"4"))
    assert host.readings() == {2: (4, None)}


@pytest.mark.parametrize("flag", ["retained", "overdue"])
def test_an_old_message_counts_only_with_its_own_time(flag):
    host, timed = values_host(), b'{"value": 7, "time": %d}' % at(1)
    host.hear(9, ("plant/T1/level", b"4"), ("plant/T1/meter", timed), **{flag: True})
    assert host.readings() == {1: (None, 7)} and "unknown age" in host.notes[0]


def test_what_holds_no_value_is_shown():
    host = values_host()
    host.hear(0, *(("plant/T1/level", payload) for payload in (b"{broken", b"\xff", b'{"reading": 4}')))
    assert len(host.notes) == 2 and "no key value" in host.bad_cells()[0]


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"topics": ["plant/#/level"]}, "whole level"),
        ({"topics": ["spBv1.0/Farm/DDATA/#"]}, "whole Sparkplug nodes"),
        ({"topics": ["plant/#"], "rebirth": True}, "Sparkplug only"),
        ({"host": "mqtt://broker:1883"}, "only a name or an IP address"),
        ({"password": "x"}, "needs its username"),
    ],
)
def test_mistakes_in_the_config(keys, cure):
    with pytest.raises(ValueError, match=cure):
        site_with(**keys)
