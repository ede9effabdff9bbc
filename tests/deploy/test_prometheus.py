import re
from pathlib import Path

import yaml
from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from monitor.config.loader import load_site
from monitor.daemon.metrics import Metrics
from monitor.daemon.service.endpoints import add_endpoints
from monitor.daemon.service.worker import Worker
from monitor.store.store import open_store
from tests.daemon.bench import OUTPUTS
from tests.daemon.plant import ROWS, insert, sql_source, write_config

(GROUP,) = yaml.safe_load((Path(__file__).parents[2] / "deploy/prometheus/rules.yaml").read_text())["groups"]


def test_every_metric_and_label_that_a_rule_names_is_exported(tmp_path):
    insert(tmp_path, ROWS[:120])
    config = write_config(tmp_path, sources=[sql_source()], notifications=OUTPUTS["notifications"])
    with open_store(load_site(config)) as store:
        metrics, app = Metrics(), FastAPI()
        worker = Worker(store, metrics)
        add_endpoints(app, worker)
        worker.run_once()
        # Only a stream has one.
        metrics.lag.labels("kafka").set(0)
        families = text_string_to_metric_families(TestClient(app).get("/metrics").text)
    exported = {sample.name: set(sample.labels) for family in families for sample in family.samples}
    exported["up"] = set()
    for rule in GROUP["rules"]:
        names = re.findall(r"\b(?:up|(?:tankwatch|process)_\w+)\b", rule["expr"])
        assert names, rule["alert"]
        labels = {*re.findall(r"\{(\w+)[=!]", rule["expr"]), *re.findall(r"\$labels\.(\w+)", str(rule))}
        for name in names:
            assert labels <= exported[name] | {"job", "instance"}, rule["alert"]
