"""The loop from verdicts to priorities and alerts. It holds nothing that the store cannot give again."""

import logging

from monitor.config.learning import LearnerName
from monitor.feedback import questions, wording
from monitor.feedback.lessons import Pause, Syllabus, syllabus_of
from monitor.feedback.pupil import Pupil
from monitor.feedback.questions import Question
from monitor.feedback.search import Search, close_alerts
from monitor.feedback.triage import Triage
from monitor.feedback.trial import Trial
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
        self._edition: tuple[int, ...] | None = None
        self.nuisances: Pupil | None = None
        self.missed_events: Pupil | None = None

    def learn(self) -> None:
        """Take up the verdicts, if they have changed."""
        with self._store.reading() as connection:
            edition = bags.edition(connection)
        if edition != self._edition:
            self._learn(any_verdicts=edition[0] > 0)
            self._edition = edition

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
            self._edition = bags.edition(connection)
        self._dismiss(wording.FAILED, Syllabus())
        self.assess()

    def _dismiss(self, why: str, syllabus: Syllabus) -> None:
        self.nuisances = self.missed_events = self._search = None
        self._triage.follow(None, ())
        self._publish([why], syllabus)

    def _learn(self, any_verdicts: bool) -> None:
        site, name = self._store.site, self._store.site.learning.learner
        # While a learner is being replaced it goes on assessing. At the start there is none to ask.
        pause = self._check if self._edition is None else self.assess
        syllabus = syllabus_of(self._store, keep=True, pause=pause)
        if name == "off" or not any_verdicts:
            self._dismiss(wording.OFF if name == "off" else wording.NO_VERDICTS, syllabus)
            return

        question = questions.nuisances(syllabus.lessons)
        self.nuisances, outcome = _teach(name, question, self.nuisances, pause)
        self._triage.follow(self.nuisances, syllabus.lessons)
        sentences = [wording.on_nuisances(site, name, question, outcome)]

        question = questions.missed_events(self._store, syllabus.lessons, self.assess)
        pupil, outcome = _teach(name, question, self.missed_events, self.assess)
        searching = pupil and pupil.trial.helps
        self._search = (
            Search(self._store, self._update, pupil, syllabus.lessons) if pupil and searching else None
        )
        self.missed_events = pupil
        self._publish([*sentences, wording.on_missed_events(site, name, question, outcome)], syllabus)

    def _publish(self, sentences: list[str], syllabus: Syllabus) -> None:
        sentences += wording.on_set_aside(self._store.site, syllabus)
        with self._store.transaction() as connection:
            said = assessments.standing(connection)
            assessments.note_standing(connection, sentences)
            if not self._search:
                bags.forget_search(connection)
        for sentence in sentences:
            if sentence not in (*said, wording.NO_VERDICTS):
                log.info(sentence)


def _teach(
    name: LearnerName, question: Question, before: Pupil | None, pause: Pause
) -> tuple[Pupil | None, Trial | ValueError | None]:
    if not question.answerable:
        return None, None
    if before and [e.key for e in before.question.examples] == [e.key for e in question.examples]:
        return before, before.trial
    try:
        pupil = Pupil.taught(name, question, before, pause)
    except ValueError as refusal:
        return None, refusal
    if not before or (pupil.fitted_on, pupil.cause) != (before.fitted_on, before.cause):
        log.info("learner fitted", extra={"learner": name, "examples": pupil.fitted_on, "cause": pupil.cause})
    return pupil, pupil.trial
