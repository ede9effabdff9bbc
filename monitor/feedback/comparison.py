"""Every learner on the site's own verdicts, tried as the daemon tries the chosen one."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from monitor.config.learning import LearnerName
from monitor.feedback import questions, wording
from monitor.feedback.learners import CLASS_NAMES
from monitor.feedback.lessons import syllabus_of
from monitor.feedback.questions import Question
from monitor.feedback.trial import FOLDS, Trial, try_out
from monitor.store.store import Store

Outcomes = Mapping[LearnerName, Trial | ValueError]
_BASELINE = "bag_mean"


class Comparison:
    """It only reads the store."""

    def __init__(self, store: Store) -> None:
        self._site, self._syllabus = store.site, syllabus_of(store, keep=False)
        self._nuisances = questions.nuisances(self._syllabus.lessons)
        self._missed_events = questions.missed_events(store, self._syllabus.lessons)
        self.steps = FOLDS * len(CLASS_NAMES) * (self._nuisances.answerable + self._missed_events.answerable)

    def run(self, advance: Callable[[int], None]) -> list[str]:
        """The lines to show. `advance` is told of each of the `steps`."""
        site, chosen = self._site, self._site.learning.learner
        lowering, finding = _try_all(self._nuisances, advance), _try_all(self._missed_events, advance)
        lines = [
            *_table("Lowering nuisances", ("False lowered", "Real lowered"), lowering, chosen),
            *_table("Finding missed events", ("Events found", "False alerts"), finding, chosen),
        ]
        if chosen == "off":
            lines.append(wording.OFF)
        elif not any(vars(self._syllabus).values()):
            lines.append(wording.NO_VERDICTS)
        else:
            lines += [
                wording.on_nuisances(site, chosen, self._nuisances, lowering.get(chosen)),
                *_advice(lowering, chosen),
                wording.on_missed_events(site, chosen, self._missed_events, finding.get(chosen)),
                *_advice(finding, chosen),
            ]
        return [*lines, *wording.on_set_aside(site, self._syllabus)]


def _try_all(question: Question, advance: Callable[[int], None]) -> Outcomes:
    outcomes: dict[LearnerName, Trial | ValueError] = {}
    for name in CLASS_NAMES if question.answerable else ():
        try:
            outcomes[name] = try_out(name, question, partial(advance, 1))
        except ValueError as refusal:
            outcomes[name] = refusal
    return outcomes


def _table(title: str, headings: tuple[str, str], outcomes: Outcomes, chosen: str) -> Iterator[str]:
    if not outcomes:
        return
    row = "  {:<22}{:>6}{:>16}{:>16}  {}".format
    yield f"{title}, by {FOLDS}-fold cross-validation:"
    yield row("Learner", "AUC", *headings, "Would act")
    for name, trial in outcomes.items():
        label = name + (" (chosen)" if name == chosen else " (baseline)" if name == _BASELINE else "")
        if isinstance(trial, ValueError):
            yield f"  {label:<22}{trial}"
        else:
            hits, mistakes = (
                f"{trial.hits} of {trial.positives}",
                f"{len(trial.mistakes)} of {trial.negatives}",
            )
            yield row(label, f"{trial.auc:.2f}", hits, mistakes, "yes" if trial.helps else "no")
    yield ""


def _advice(outcomes: Outcomes, chosen: LearnerName) -> Iterator[str]:
    helpful = {
        name: trial.hits for name, trial in outcomes.items() if isinstance(trial, Trial) and trial.helps
    }
    if helpful and chosen not in helpful:
        best = max(helpful, key=helpful.__getitem__)
        yield f"With `learning: {{learner: {best}}}` it would act, but the best of ten is flattered by luck."
