"""Search new readings for the like of a missed event, and keep one alert for each that is found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.alerts.incident import Change, Incident
from monitor.alerts.registry import LASTING
from monitor.feedback.applicability import most_similar
from monitor.feedback.bags import Bag, described
from monitor.feedback.classifier import Classifier, Prediction, key_readings
from monitor.feedback.features import feature_names
from monitor.feedback.tasks import reported, window_length
from monitor.feedback.training_set import LabelledWindow, Pause
from monitor.feedback.wording import like_a_missed_event
from monitor.store import readings
from monitor.store.assets import AssetRecord
from monitor.store.feedback import assessments, bags, origins
from monitor.store.feedback.assessments import Assessment
from monitor.store.operators import handling
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates, UpdateIncidents

# Each reading is in this many windows.
_OVERLAP = 4
_MOST_READINGS_BACK = 2000
_NOTE = "The learner raised it: it is like events that were reported as missed."


class Search:
    """Its place is stored in the transaction that raises or clears, so a restart repeats nothing."""

    def __init__(
        self,
        store: Store,
        update: UpdateIncidents,
        classifier: Classifier,
        labelled: Sequence[LabelledWindow],
    ) -> None:
        self._store, self._update, self._classifier, self._labelled = store, update, classifier, labelled
        self._length = window_length(classifier.task)
        self._hop = max(self._length // _OVERLAP, 1)
        self._reviewed = max(event.end for event in reported(classifier.task))

    def sweep(self, pause: Pause) -> None:
        with self._store.reading() as connection:
            searched = bags.searched_until(connection)
        for record in self._store.assets():
            if record.last_time > searched.get(record.name, self._reviewed):
                self._search(record, searched.get(record.name))
                pause()

    def _search(self, record: AssetRecord, searched: int | None) -> None:
        windows = list(self._windows(record, self._reviewed if searched is None else searched))
        if not windows:
            return
        asset, since = record.name, windows[0][0]
        with self._store.reading() as connection:
            own = origins.learned(connection, asset, only_open=True)
        # What the detector or a person has already named needs no second alert.
        named = [
            (item.onset, item.raised if item.kind in LASTING else item.cleared or record.last_time)
            for item in self._store.incidents(asset, since)
        ]
        named += [(window.start, window.end) for window in self._labelled if window.asset == asset]
        predictions = self._classifier.predict([bag for _, _, bag in windows], [None] * len(windows))

        alert, changed, assessed = next(iter(own), None), {}, {}
        for (start, end, bag), prediction in zip(windows, predictions, strict=True):
            if alert and not (
                prediction.in_domain and prediction.probability >= self._classifier.task.threshold / 2
            ):
                changed[alert.id], alert = replace(alert, cleared=end), None
                named.append((start, end))
            elif (
                not alert
                and prediction.acts
                and not any(began <= end and start <= ended for began, ended in named)
            ):
                alert, assessment = self._alert(asset, end, bag, prediction)
                changed[alert.id], assessed[alert.id] = alert, assessment
        self._record(asset, searched, windows[-1][1], list(changed.values()), assessed)

    def _windows(self, record: AssetRecord, after: int) -> Iterator[tuple[int, int, Bag]]:
        """The start, end and bag of each that ends after that time, a hop apart."""
        asset, end = record.name, record.last_time + 1
        with self._store.reading() as connection:
            new = readings.scored_times(
                connection, asset, after + 1, end, limit=_MOST_READINGS_BACK, newest=True
            )
            if len(new) < self._hop:
                return
            old = readings.scored_times(connection, asset, end=new[0], limit=self._length, newest=True)
        parts = list(described(self._store, asset, (old or new)[0], new[-1]))
        if not parts:
            return
        times, instances = np.concatenate([p[0] for p in parts]), np.vstack([p[1] for p in parts])
        for stop in range(int(np.searchsorted(times, new[0])) + self._hop, len(times) + 1, self._hop):
            if (first := stop - self._length) >= 0:
                yield (
                    int(times[first]),
                    int(times[stop - 1]),
                    Bag.of(times[first:stop], instances[first:stop]),
                )

    def _alert(
        self, asset: str, raised: int, bag: Bag, prediction: Prediction
    ) -> tuple[Incident, Assessment]:
        keys = key_readings(bag, self._classifier.learner.relevance(bag, True))
        telling = abs(bag.instances[np.isin(bag.times, keys)]).max(axis=0)
        feature = feature_names(self._store.site)[telling.argmax()]
        message = like_a_missed_event(self._store.site, keys[0], self._classifier.task.count(True), feature)
        incident = Incident(asset, "outlier", "medium", keys[0], raised, message)
        similar = most_similar(bag, incident.id, self._labelled)
        return incident, Assessment(round(prediction.probability, 3), keys, similar, learned=True, note=_NOTE)

    def _record(
        self,
        asset: str,
        before: int | None,
        until: int,
        changed: list[Incident],
        raised: dict[str, Assessment],
    ) -> None:
        with self._store.transaction() as connection:
            if not bags.advance_search(connection, asset, before, until):
                return
            assessments.save(connection, raised)
            for incident in changed:
                changes = []
                if incident.id in raised:
                    changes.append(Change("raised", incident.raised, replace(incident, cleared=None)))
                if incident.cleared is not None:
                    changes.append(Change("cleared", incident.cleared, incident))
                # What was over before the search began is history.
                over = before is None and incident.cleared is not None
                self._update(
                    connection, IncidentUpdates(past=changes) if over else IncidentUpdates(live=changes)
                )


def close_alerts(store: Store, update: UpdateIncidents, *, only_accepted: bool) -> None:
    """The learner's own alerts: those accepted as the new normal, or all, once it no longer searches."""
    with store.reading() as connection:
        own = origins.learned(connection, only_open=True)
        accepted = handling.accepted(connection, [incident.id for incident in own])
    for incident in own:
        record = store.asset(incident.asset)
        if record and (incident.id in accepted or not only_accepted):
            ended = Change("cleared", record.last_time, replace(incident, cleared=record.last_time))
            with store.transaction() as connection:
                update(connection, IncidentUpdates(live=[ended]))
