"""Every learner on the site's own verdicts, cross-validated as the daemon does the chosen one."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from monitor.config.learning import LearnerName
from monitor.feedback import tasks, wording
from monitor.feedback.cross_validation import FOLDS, CrossValidation, cross_validate
from monitor.feedback.learners import CLASS_NAMES
from monitor.feedback.tasks import Task
from monitor.feedback.training_set import training_set_of
from monitor.store.store import Store

Outcomes = Mapping[LearnerName, CrossValidation | ValueError]
_BASELINE = "bag_mean"


class Comparison:
    """It only reads the store."""

    def __init__(self, store: Store) -> None:
        self._site, self._training_set = store.site, training_set_of(store, keep=False)
        self._nuisances = tasks.nuisances(self._training_set.labelled)
        self._missed_events = tasks.missed_events(store, self._training_set.labelled)
        testable = self._nuisances.has_enough_examples + self._missed_events.has_enough_examples
        self.steps = FOLDS * len(CLASS_NAMES) * testable

    def run(self, advance: Callable[[int], None]) -> list[str]:
        """The lines to show. `advance` is told of each of the `steps`."""
        site, chosen = self._site, self._site.learning.learner
        lowering = _validate_all(self._nuisances, advance)
        finding = _validate_all(self._missed_events, advance)
        lines = [
            *_table("Lowering nuisances", ("False lowered", "Real lowered"), lowering, chosen),
            *_table("Finding missed events", ("Events found", "False alerts"), finding, chosen),
        ]
        if chosen == "off":
            lines.append(wording.OFF)
        elif not any(vars(self._training_set).values()):
            lines.append(wording.NO_VERDICTS)
        else:
            lines += [
                wording.on_nuisances(site, chosen, self._nuisances, lowering.get(chosen)),
                *_advice(lowering, chosen),
                wording.on_missed_events(site, chosen, self._missed_events, finding.get(chosen)),
                *_advice(finding, chosen),
            ]
        return [*lines, *wording.on_set_aside(site, self._training_set)]


def _validate_all(task: Task, advance: Callable[[int], None]) -> Outcomes:
    outcomes: dict[LearnerName, CrossValidation | ValueError] = {}
    for name in CLASS_NAMES if task.has_enough_examples else ():
        try:
            outcomes[name] = cross_validate(name, task, partial(advance, 1))
        except ValueError as refusal:
            outcomes[name] = refusal
    return outcomes


def _table(title: str, headings: tuple[str, str], outcomes: Outcomes, chosen: str) -> Iterator[str]:
    if not outcomes:
        return
    row = "  {:<22}{:>6}{:>16}{:>16}  {}".format
    yield f"{title}, by {FOLDS}-fold cross-validation:"
    yield row("Learner", "AUC", *headings, "Would act")
    for name, validation in outcomes.items():
        label = name + (" (chosen)" if name == chosen else " (baseline)" if name == _BASELINE else "")
        if isinstance(validation, ValueError):
            yield f"  {label:<22}{validation}"
        else:
            right = f"{validation.true_positives} of {validation.positives}"
            wrong = f"{len(validation.false_positives)} of {validation.negatives}"
            yield row(label, f"{validation.auc:.2f}", right, wrong, "yes" if validation.helps else "no")
    yield ""


def _advice(outcomes: Outcomes, chosen: LearnerName) -> Iterator[str]:
    helpful = {
        name: validation.true_positives
        for name, validation in outcomes.items()
        if isinstance(validation, CrossValidation) and validation.helps
    }
    if helpful and chosen not in helpful:
        best = max(helpful, key=helpful.__getitem__)
        yield f"With `learning: {{learner: {best}}}` it would act, but the best of ten is flattered by luck."
