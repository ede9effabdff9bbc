"""Named defaults for the `readings` section. Each is only a set of ordinary keys."""

from typing import Literal

Preset = Literal["ignition", "influxdb", "kepware", "telegraf_opcua", "wincc", "wonderware"]

PRESETS: dict[str, dict[str, object]] = {
    "ignition": {
        "time": "t_stamp",
        "tag": "tagpath",
        "value": ["floatvalue", "intvalue", "stringvalue"],
        "quality": "dataintegrity",
        "good": ["192"],
        "carry": "30d",
    },
    "influxdb": {"time": "_time", "tag": "_field", "value": ["_value"]},
    "kepware": {
        "format": "json",
        "records": "values",
        "time": "t",
        "tag": "id",
        "value": ["v"],
        "quality": "q",
        "good": ["true"],
    },
    "telegraf_opcua": {
        "format": "json",
        "time": "timestamp",
        "tag": "tags.id",
        "value": ["fields.*"],
        "quality": "fields.Quality",
        "good": ["OK*", "*StatusGood*"],
    },
    "wincc": {
        "time": "TimeString",
        "tag": "VarName",
        "value": ["VarValue"],
        "quality": "Validity",
        "good": ["1"],
    },
    "wonderware": {
        "time": "DateTime",
        "tag": "TagName",
        "value": ["Value"],
        "quality": "Quality",
        "good": ["0"],
    },
}
