"""What a test does to a Kafka cluster. It uses librdkafka, so the source is tried against another client."""

import json
import uuid

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.servers.process import wait_until

_QUIET = {"log_level": 0}


class Cluster:
    servers = ""
    # For the `options` of a source: a lost member or broker is noticed within seconds.
    options = {"session_timeout_ms": 4000, "heartbeat_interval_ms": 300, "request_timeout_ms": 5000}  # noqa: RUF012

    def client_config(self, **more):
        return {"bootstrap.servers": self.servers, **_QUIET, **more}

    def produce(self, topic, values, *, key=None, partition=None, compression="none"):
        """Send dicts as JSON and anything else as it is. `key` names the entry of a dict that keys it."""
        producer = Producer(
            self.client_config(**{"compression.type": compression, "enable.idempotence": True})
        )
        errors = []
        for value in values:
            producer.produce(
                topic,
                json.dumps(value) if isinstance(value, dict) else value,
                key=str(value[key]) if key else None,
                on_delivery=lambda error, _: error and errors.append(error),
                **({} if partition is None else {"partition": partition}),
            )
        assert producer.flush(120) == 0
        assert not errors

    def committed(self, group, topic, partition=0):
        """The group's offset as lag tools see it; negative when there is none."""
        consumer = Consumer(self.client_config(**{"group.id": group}))
        try:
            return consumer.committed([TopicPartition(topic, partition)], timeout=60)[0].offset
        finally:
            consumer.close()


class RealCluster(Cluster):
    def __init__(self, server):
        self.server, self.servers = server, server.url
        self.stop, self.start, self.restart = server.stop, server.start, server.restart

    def new_topic(self, partitions=1, name=None):
        name = name or f"test-{uuid.uuid4().hex}"
        admin = AdminClient(self.client_config())
        admin.create_topics([NewTopic(name, partitions, 1)])[name].result(120)
        wait_until(
            lambda: len(admin.list_topics(name, 60).topics[name].partitions) == partitions, "the topic"
        )
        return name


class MockCluster(Cluster):
    """librdkafka's stand-in for a broker. Every topic has four partitions of at most 5 MiB."""

    options = {"api_version": "2.3", "session_timeout_ms": 3000, "heartbeat_interval_ms": 300}  # noqa: RUF012

    def __init__(self):
        self._owner = Producer({"test.mock.num.brokers": 1, **_QUIET})
        (broker,) = self._owner.list_topics(timeout=60).brokers.values()
        self.servers = f"{broker.host}:{broker.port}"

    def new_topic(self, partitions=4):
        name = f"test-{uuid.uuid4().hex}"
        assert len(self._owner.list_topics(name, 60).topics[name].partitions) >= partitions
        return name
