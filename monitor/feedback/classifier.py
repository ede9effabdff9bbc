"""A learner fitted to one task, with the cross-validation that says whether it may act."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.alerts.incident import Kind
from monitor.arrays import Floats
from monitor.config.learning import LearnerName
from monitor.feedback.applicability import ApplicabilityDomain
from monitor.feedback.bags import Bag
from monitor.feedback.cross_validation import CrossValidation, acts, cross_validate
from monitor.feedback.features import STRANGE
from monitor.feedback.learners import Learner
from monitor.feedback.tasks import Task
from monitor.feedback.training_set import Pause

_KEY_READINGS = 3


@dataclass(frozen=True)
class Prediction:
    # That the bag holds what the learner looks for.
    probability: float
    # It lies in the applicability domain.
    in_domain: bool
    # Sure enough to act, and allowed to.
    acts: bool


@dataclass(frozen=True)
class Classifier:
    task: Task
    validation: CrossValidation
    learner: Learner
    domain: ApplicabilityDomain
    # How many examples the last full fit had, and why it was made. Later ones came by `partial_fit`.
    fitted_on: int
    cause: str

    @classmethod
    def trained(cls, name: LearnerName, task: Task, before: Self | None, pause: Pause) -> Self:
        """`before` is left as it was, and can go on predicting meanwhile."""
        validation = cross_validate(name, task, pause)
        domain = ApplicabilityDomain(task.examples, task.bounded)
        learner, cause = before._updated(task) if before else (None, "start")
        if before and learner:
            return cls(task, validation, learner, domain, before.fitted_on, before.cause)
        return cls(task, validation, Learner.fit(name, task.examples), domain, len(task.examples), cause)

    def _updated(self, task: Task) -> tuple[Learner | None, str]:
        """The learner with the new examples added, or None and why it must be fitted anew."""
        known = {(example.key, example.in_training) for example in self.task.examples}
        new = [example for example in task.examples if (example.key, example.in_training) not in known]
        if not self.learner.is_online:
            return None, "new verdicts"
        if len(task.examples) - len(new) < len(known):
            return None, "changed verdicts"
        if len(task.examples) >= 2 * self.fitted_on:
            return None, "twice the verdicts"
        return self.learner.updated(new, task.examples), "drift"

    def predict(self, bags: Sequence[Bag], kinds: Sequence[Kind | None]) -> list[Prediction]:
        if not bags:
            return []
        scores = self.learner.scores(bags)
        in_domain = np.array([self.domain.contains(bag, kind) for bag, kind in zip(bags, kinds, strict=True)])
        probabilities = self.validation.calibration.probability(scores, in_domain)
        acting = acts(self.task, scores, in_domain, probabilities) & self.validation.helps
        return [
            Prediction(*row)
            for row in zip(probabilities.tolist(), in_domain.tolist(), acting.tolist(), strict=True)
        ]


def key_readings(bag: Bag, relevance: Floats | None) -> tuple[int, ...]:
    """Of the readings that stand out, those that the learner goes by; without a learner, the strangest."""
    strangeness = abs(bag.instances).max(axis=1)
    candidates = np.flatnonzero(strangeness >= min(max(STRANGE, strangeness.max() / 2), strangeness.max()))
    order = np.argsort(-(strangeness if relevance is None else relevance)[candidates], kind="stable")
    return tuple(np.sort(bag.times[candidates[order[:_KEY_READINGS]]]).tolist())
