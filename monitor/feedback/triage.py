"""Assess incidents as they are raised and as they grow, and lower the nuisances among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from monitor.alerts.incident import Incident, Priority
from monitor.alerts.registry import LOSSES
from monitor.feedback.applicability import most_similar
from monitor.feedback.bags import Bag, bag_of
from monitor.feedback.classifier import Classifier, Prediction, key_readings
from monitor.feedback.training_set import LabelledWindow
from monitor.store import assets, incidents
from monitor.store.database import now
from monitor.store.feedback import assessments
from monitor.store.feedback.assessments import Assessment
from monitor.store.operators import verdicts
from monitor.store.operators.verdicts import Verdict
from monitor.store.store import Store
from monitor.store.updates import IncidentUpdates, Restatement, UpdateIncidents

_LOWER: dict[Priority, Priority] = {"high": "medium", "medium": "low"}
_AT_ONCE = 50
# An incident that is not lowered is looked at again when it has lasted this much longer.
_GROWTH = 1.25


class Triage:
    def __init__(self, store: Store, update: UpdateIncidents) -> None:
        self._store, self._update = store, update
        self._classifier: Classifier | None = None
        self._labelled: Sequence[LabelledWindow] = ()
        # By incident: the end of the window last looked at.
        self._seen: dict[str, int] = {}

    def follow(self, classifier: Classifier | None, labelled: Sequence[LabelledWindow]) -> None:
        """From now on go by these, also for the incidents that are open."""
        self._classifier, self._labelled, self._seen = classifier, labelled, {}
        if labelled:
            with self._store.transaction() as connection:
                assessments.request_open(connection)

    def look(self) -> bool:
        """At some of the incidents that need it, the held ones first. False when none is left."""
        with self._store.reading() as connection:
            due = assessments.due(connection)
            if not due:
                return False
            held = set(assessments.held(connection, now()))
            before = assessments.of(connection, [incident.id for incident in due])
            records = assets.named(connection, list({incident.asset for incident in due}))
        # A group has no readings of its own.
        lasts = {name: record.last_time for name, record in records.items()}
        ends = {item.id: item.cleared or lasts.get(item.asset, item.raised) for item in due}
        self._seen = {key: end for key, end in self._seen.items() if key in ends}
        ready = [i for i in due if i.id in held or self._has_moved(i, ends[i.id], before.get(i.id))]
        ready = sorted(ready, key=lambda incident: incident.id not in held)[:_AT_ONCE]
        if ready:
            self._record(self._assess(ready, ends, before), {i.id for i in ready if i.cleared is None})
            self._seen |= {incident.id: ends[incident.id] for incident in ready}
        return len(ready) == _AT_ONCE

    def _has_moved(self, incident: Incident, end: int, before: Assessment | None) -> bool:
        seen = self._seen.get(incident.id)
        if seen is None or before is None or incident.cleared is not None:
            return True
        return end > seen and bool(
            before.lowered_from or end - incident.onset > _GROWTH * (seen - incident.onset)
        )

    def _assess(
        self, found: Sequence[Incident], ends: Mapping[str, int], before: Mapping[str, Assessment]
    ) -> dict[str, Assessment]:
        bags = {i.id: bag for i in found if (bag := bag_of(self._store, i.asset, i.onset, ends[i.id]))}
        kinds = [incident.kind for incident in found if incident.id in bags]
        predictions = (
            dict(zip(bags, self._classifier.predict(list(bags.values()), kinds), strict=True))
            if self._classifier
            else {}
        )
        with self._store.reading() as connection:
            given = verdicts.in_force(connection, {incident.asset for incident in found})
        distrust = (
            "" if self._classifier and self._classifier.validation.helps else "the learner no longer acts"
        )
        assessed = {}
        for incident in found:
            key, prediction = incident.id, predictions.get(incident.id)
            shown = self._shown(incident, bags.get(key), prediction)
            marked = any(verdict.real and _concerns(verdict, incident, ends[key]) for verdict in given)
            veto = "someone has marked it real" if marked else distrust
            assessed[key] = _decided(incident, before.get(key, Assessment()), shown, prediction, veto)
        return assessed

    def _shown(self, incident: Incident, bag: Bag | None, prediction: Prediction | None) -> Assessment:
        if bag is None:
            return Assessment()
        relevance = (
            self._classifier.learner.relevance(bag, prediction.probability >= 0.5)
            if self._classifier and prediction
            else None
        )
        # Taking a stranger for a nuisance is a guess, for which cross-validation has not vouched.
        likelihood = (
            round(1 - prediction.probability, 3)
            if prediction and (prediction.in_domain or prediction.probability < 0.5)
            else None
        )
        return Assessment(
            likelihood, key_readings(bag, relevance), most_similar(bag, incident.id, self._labelled)
        )

    def _record(self, assessed: Mapping[str, Assessment], due: set[str]) -> None:
        with self._store.transaction() as connection:
            stored = incidents.locked(connection, list(assessed))
            before = assessments.of(connection, list(assessed))
            held = assessments.release(connection, list(assessed))
            told = incidents.told(connection, list(assessed))
            assessments.save(connection, assessed, due=due)
            for incident in stored:
                key, was = incident.id, before.get(incident.id, Assessment()).lowered_from
                own = assessed[key].lowered_from
                changed = replace(incident, priority=_LOWER[own] if own else was or incident.priority)
                # People hear of a priority that has come back, but not a second time of one that has fallen.
                page = key in held or (key in told and bool(was) and not own)
                if page or changed != incident:
                    note = assessed[key].note if own or was else ""
                    self._update(connection, IncidentUpdates(revised=[Restatement(changed, page, note)]))


def _concerns(verdict: Verdict, incident: Incident, end: int) -> bool:
    """A window counts however little of the incident it covers, and even if another verdict disagrees."""
    if verdict.incident:
        return verdict.incident == incident.id
    return verdict.asset == incident.asset and verdict.start <= end and incident.onset <= verdict.end


def _decided(
    incident: Incident, before: Assessment, shown: Assessment, prediction: Prediction | None, veto: str
) -> Assessment:
    if before.restored:
        return replace(shown, restored=True, note=before.note)
    if own := before.lowered_from:
        # It takes less to stay lowered than to be lowered, as a window in mid-course is like neither end.
        if not veto and prediction and prediction.in_domain and prediction.probability >= 0.5:
            return replace(shown, lowered_from=own, note=before.note)
        why = veto or "it is no longer like those marked false"
        return replace(shown, restored=True, note=f"It was lowered, and is {own} again: {why}.")
    if prediction is None:
        return shown
    if incident.kind in LOSSES:
        return replace(shown, note="A loss is never lowered.")
    if prediction.acts and not veto and incident.priority in _LOWER:
        note = f"Lowered from {incident.priority}: it is like incidents that were marked false."
        return replace(shown, lowered_from=incident.priority, note=note)
    return (
        shown if prediction.in_domain else replace(shown, note="It is unlike those that were marked false.")
    )


def release_overdue(store: Store, update: UpdateIncidents, patience: int) -> int:
    """Whatever has become of the learner, a notification waits for it only so long."""
    with store.reading() as connection:
        overdue = assessments.held(connection, now() - patience)[: 20 * _AT_ONCE]
    if not overdue:
        return 0
    with store.transaction() as connection:
        stored, held = incidents.locked(connection, overdue), assessments.release(connection, overdue)
        for incident in stored:
            if incident.id in held:
                update(connection, IncidentUpdates(revised=[Restatement(incident, page=True)]))
    return len(held)
