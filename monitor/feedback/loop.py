"""The loop from verdicts to priorities and alerts. It holds nothing that the store cannot give again."""

import logging

from monitor.config.learning import LearnerName
from monitor.feedback import tasks, wording
from monitor.feedback.classifier import Classifier
from monitor.feedback.cross_validation import CrossValidation
from monitor.feedback.search import Search, close_alerts
from monitor.feedback.tasks import Task
from monitor.feedback.training_set import Pause, TrainingSet, training_set_of
from monitor.feedback.triage import Triage
from monitor.store.feedback import assessments, bags
from monitor.store.store import Store
from monitor.store.updates import UpdateIncidents

log = logging.getLogger(__name__)


class Loop:
    """One thread calls it. `check` is called often during long work, and may raise to stop it."""

    def __init__(self, store: Store, update: UpdateIncidents, check: Pause = lambda: None) -> None:
        self._store, self._update, self._check = store, update, check
        self._triage = Triage(store, update)
        self._search: Search | None = None
        self._fingerprint: tuple[int, ...] | None = None
        self.nuisances: Classifier | None = None
        self.missed_events: Classifier | None = None

    def learn(self) -> None:
        """Take up the verdicts, if they have changed."""
        with self._store.reading() as connection:
            fingerprint = bags.fingerprint(connection)
        if fingerprint != self._fingerprint:
            self._learn(any_verdicts=fingerprint[0] > 0)
            self._fingerprint = fingerprint

    def search(self) -> None:
        close_alerts(self._store, self._update, only_accepted=self._search is not None)
        if self._search:
            self._search.sweep(self.assess)

    def assess(self) -> None:
        while self._triage.look():
            self._check()
        self._check()

    def stand_down(self) -> None:
        """After a failure, go on with no learner until the verdicts change, so that nothing waits for one."""
        with self._store.reading() as connection:
            self._fingerprint = bags.fingerprint(connection)
        self._dismiss(wording.FAILED, TrainingSet())
        self.assess()

    def _dismiss(self, why: str, training_set: TrainingSet) -> None:
        self.nuisances = self.missed_events = self._search = None
        self._triage.follow(None, ())
        self._publish([why], training_set)

    def _learn(self, any_verdicts: bool) -> None:
        site, name = self._store.site, self._store.site.learning.learner
        # While a learner is being replaced it goes on assessing. At the start there is none to ask.
        pause = self._check if self._fingerprint is None else self.assess
        training_set = training_set_of(self._store, keep=True, pause=pause)
        if name == "off" or not any_verdicts:
            self._dismiss(wording.OFF if name == "off" else wording.NO_VERDICTS, training_set)
            return

        task = tasks.nuisances(training_set.labelled)
        self.nuisances, outcome = _train(name, task, self.nuisances, pause)
        self._triage.follow(self.nuisances, training_set.labelled)
        sentences = [wording.on_nuisances(site, name, task, outcome)]

        task = tasks.missed_events(self._store, training_set.labelled, self.assess)
        classifier, outcome = _train(name, task, self.missed_events, self.assess)
        if classifier and classifier.validation.helps:
            self._search = Search(self._store, self._update, classifier, training_set.labelled)
        else:
            self._search = None
        self.missed_events = classifier
        self._publish([*sentences, wording.on_missed_events(site, name, task, outcome)], training_set)

    def _publish(self, sentences: list[str], training_set: TrainingSet) -> None:
        sentences += wording.on_set_aside(self._store.site, training_set)
        with self._store.transaction() as connection:
            said = assessments.learner_status(connection)
            assessments.set_learner_status(connection, sentences)
            if not self._search:
                bags.forget_search(connection)
        for sentence in sentences:
            if sentence not in (*said, wording.NO_VERDICTS):
                log.info(sentence)


def _train(
    name: LearnerName, task: Task, before: Classifier | None, pause: Pause
) -> tuple[Classifier | None, CrossValidation | ValueError | None]:
    if not task.has_enough_examples:
        return None, None
    if before and [e.key for e in before.task.examples] == [e.key for e in task.examples]:
        return before, before.validation
    try:
        classifier = Classifier.trained(name, task, before, pause)
    except ValueError as refusal:
        return None, refusal
    if not before or (classifier.fitted_on, classifier.cause) != (before.fitted_on, before.cause):
        log.info(
            "learner fitted",
            extra={"learner": name, "examples": classifier.fitted_on, "cause": classifier.cause},
        )
    return classifier, classifier.validation
