import json
import logging

import pytest

from connectors.errors import Unavailable
from monitor.daemon import logs
from monitor.daemon.metrics import Metrics
from monitor.daemon.trouble import Trouble
from tests.daemon.plant import TERMINAL


def test_secrets_are_blanked_wherever_they_turn_up():
    site = TERMINAL.site(
        store="postgresql://user:pass%2Fword@127.0.0.1/store",
        outputs={"influxdb": {"url": "http://127.0.0.1", "bucket": "tanks", "token": "influx-token"}},
        sources=[
            {"type": "kafka", "servers": "127.0.0.1", "topic": "t", "options": {"ssl_password": "key-phrase"}}
        ],
        daemon={"log_format": "json"},
    )
    error = ValueError("key-phrase")
    record = logging.makeLogRecord(
        {"msg": "pass/word pass%2Fword", "asset": "influx-token", "exc_info": (ValueError, error, None)}
    )
    event = json.loads(logs.Lines(site).format(record))
    assert (event["message"], event["asset"], event["traceback"]) == ("*** ***", "***", "ValueError: ***")


def test_an_event_is_one_line_whatever_the_plant_calls_an_asset():
    record = logging.makeLogRecord(
        {"msg": "two\nlines\x1b", "levelname": "INFO", "created": 0, "asset": "T 1\nerror"}
    )
    assert (
        logs.Lines(TERMINAL.site()).format(record)
        == '1970-01-01T00:00:00Z info two lines asset="T 1\\nerror"'
    )


def test_an_outage_is_said_once_and_waited_out_ever_more_patiently(caplog):
    caplog.set_level(logging.INFO)
    trouble, waits = Trouble("influxdb", Metrics()), []
    for attempt in range(8):
        with trouble.guard():
            raise Unavailable(f"refused {attempt}")
        waits.append(trouble.wait)
    with trouble.guard():
        pass
    assert waits == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert (caplog.messages[0], len(caplog.messages), trouble.wait) == ("refused 0", 2, 0)


@pytest.mark.parametrize(("asked", "waited"), [(90, 90), (1e9, 3600)])
def test_a_server_that_asks_for_time_gets_it(asked, waited):
    trouble, error = Trouble("influxdb", Metrics()), Unavailable("busy")
    error.retry_after = asked
    with trouble.guard():
        raise error
    assert trouble.wait == waited
