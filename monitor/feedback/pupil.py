"""A learner that has been taught one question, with the trial that says whether it may act."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.incident import Kind
from monitor.arrays import Floats
from monitor.config.learning import LearnerName
from monitor.feedback.bags import Bag
from monitor.feedback.features import STRANGE
from monitor.feedback.learners import Learner
from monitor.feedback.lessons import Pause
from monitor.feedback.likeness import Likeness
from monitor.feedback.questions import Question
from monitor.feedback.trial import Trial, acts, try_out

_KEY_READINGS = 3


@dataclass(frozen=True)
class Opinion:
    # That the bag holds what the learner looks for.
    chance: float
    alike: bool
    # Sure enough to act, and allowed to.
    acts: bool


@dataclass(frozen=True)
class Pupil:
    question: Question
    trial: Trial
    learner: Learner
    likeness: Likeness
    # How many examples the last full fit had, and why it was made. Later ones came by `partial_fit`.
    fitted_on: int
    cause: str

    @classmethod
    def taught(cls, name: LearnerName, question: Question, before: Self | None, pause: Pause) -> Self:
        """`before` is left as it was, and can go on answering meanwhile."""
        trial, likeness = try_out(name, question, pause), Likeness(question.examples, question.bounded)
        learner, cause = before._updated(question) if before else (None, "start")
        if before and learner:
            return cls(question, trial, learner, likeness, before.fitted_on, before.cause)
        return cls(
            question, trial, Learner.fit(name, question.examples), likeness, len(question.examples), cause
        )

    def _updated(self, question: Question) -> tuple[Learner | None, str]:
        """The learner with the new examples added, or None and why it must be fitted anew."""
        known = {(example.key, example.taught) for example in self.question.examples}
        new = [example for example in question.examples if (example.key, example.taught) not in known]
        if not self.learner.is_online:
            return None, "new verdicts"
        if len(question.examples) - len(new) < len(known):
            return None, "changed verdicts"
        if len(question.examples) >= 2 * self.fitted_on:
            return None, "twice the verdicts"
        return self.learner.updated(new, question.examples), "drift"

    def opinions(self, bags: Sequence[Bag], kinds: Sequence[Kind | None]) -> list[Opinion]:
        if not bags:
            return []
        scores = self.learner.scores(bags)
        alike = np.array([self.likeness.holds(bag, kind) for bag, kind in zip(bags, kinds, strict=True)])
        chances = self.trial.calibration.chance(scores, alike)
        acting = acts(self.question, scores, alike, chances) & self.trial.helps
        return [Opinion(*row) for row in zip(chances.tolist(), alike.tolist(), acting.tolist(), strict=True)]


def key_readings(bag: Bag, relevance: Floats | None) -> tuple[int, ...]:
    """Of the readings that stand out, those that the learner goes by; without a learner, the strangest."""
    strangeness = abs(bag.instances).max(axis=1)
    candidates = np.flatnonzero(strangeness >= min(max(STRANGE, strangeness.max() / 2), strangeness.max()))
    order = np.argsort(-(strangeness if relevance is None else relevance)[candidates], kind="stable")
    return tuple(np.sort(bag.times[candidates[order[:_KEY_READINGS]]]).tolist())
