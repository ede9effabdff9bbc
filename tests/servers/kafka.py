"""A single Apache Kafka broker from its Maven artifact, with a plain and a SASL/TLS listener."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

from tests.servers.ports import HOST
from tests.servers.process import Server, listening, run, self_signed

VERSION = "4.4.0"
USER, PASSWORD = "tankwatch", "loopback-only"
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tankwatch" / f"kafka-{VERSION}"
_CLUSTER = "dGFua3dhdGNoLXRlc3RzLg"
# A small heap, the quick compiler alone and no check of the bytecode: the broker starts sooner and leaves
# the cores to the tests.
_JAVA = (
    *("java", "-Xms256m", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-cp", f"{JARS}/*"),
)
# Of the thousands of lines that a start writes, only warnings and the one that says it is done.
_LOG = ("defaultLogLevel=warn", "log.kafka.server.KafkaRaftServer=info")
_POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tankwatch</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_CONFIG = """\
node.id=1
process.roles=broker,controller
log.dirs={folder}/data
listeners={clients},CONTROLLER://{host}:{ports[controller]}
advertised.listeners={clients}
controller.listener.names=CONTROLLER
controller.quorum.bootstrap.servers={host}:{ports[controller]}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
# A broker that was killed may register again only after this long.
broker.session.timeout.ms=2500
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=65536
log.retention.ms=-1
ssl.keystore.type=PEM
ssl.keystore.location={folder}/identity.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/certificate.pem
listener.name.mutual.ssl.client.auth=required
listener.name.secure.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config={security}.plain.PlainLoginModule required \
  user_{user}="{password}";
listener.name.secure.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
"""


def fetch_jars():
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS.parent) as folder:
        Path(folder, "pom.xml").write_text(_POM)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
        run(
            "mvn",
            "--batch-mode",
            "--quiet",
            goal,
            "-DincludeScope=runtime",
            "-DoutputDirectory=jars",
            cwd=folder,
        )
        Path(folder, "jars").rename(JARS)


class KafkaServer(Server):
    name = "kafka"
    port_names = ("main", "controller", "secure", "mutual")
    # The harder case for clients, and the quicker one.
    stop_signal = signal.SIGKILL

    @classmethod
    def installed(cls):
        return bool(shutil.which("java") and shutil.which("openssl")) and JARS.is_dir()

    @property
    def url(self):
        return f"{HOST}:{self.ports['main']}"

    def configure(self):
        certificate, key = self_signed(self.folder)
        (self.folder / "identity.pem").write_text(key.read_text() + certificate.read_text())
        listeners = {"PLAINTEXT": "main", "SECURE": "secure", "MUTUAL": "mutual"}
        config = _CONFIG.format(
            folder=self.folder,
            host=HOST,
            ports=self.ports,
            clients=",".join(f"{name}://{HOST}:{self.ports[port]}" for name, port in listeners.items()),
            security="org.apache.kafka.common.security",
            user=USER,
            password=PASSWORD,
        )
        (self.folder / "server.properties").write_text(config)
        run(
            *(*_JAVA, "kafka.tools.StorageTool", "format", "--standalone", "-t", _CLUSTER),
            *("-c", self.folder / "server.properties"),
            *("--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"),
        )

    def command(self):
        log = [f"-Dorg.slf4j.simpleLogger.{option}" for option in _LOG]
        return [*_JAVA, *log, "kafka.Kafka", self.folder / "server.properties"]

    def ready(self):
        return listening(self.ports["secure"]) and "Kafka Server started" in (self.folder / "log").read_text()
