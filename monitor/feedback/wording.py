"""Whether the learner acts, and why, in plain words."""

from collections.abc import Iterator

from connectors.words import counted, some_of
from monitor.alerts.wording import when
from monitor.config.site import Site
from monitor.feedback.cross_validation import CrossValidation
from monitor.feedback.tasks import LEAST_EXAMPLES, Task
from monitor.feedback.training_set import TrainingSet
from monitor.store.operators.verdicts import Verdict

OFF = "Learning is off in the config. Verdicts are kept, and change nothing."
NO_VERDICTS = (
    "There are no verdicts yet. Mark incidents as real or false, and report events that were missed."
)
FAILED = (
    "Learning has failed; the daemon's log says why. Nothing is lowered or searched for until it is "
    "tried again, at the next verdict or restart."
)


def on_nuisances(site: Site, name: str, task: Task, outcome: CrossValidation | ValueError | None) -> str:
    """`outcome` is None for a task with too few examples."""
    false, real = task.count(True), task.count(False)
    if outcome is None:
        if bool(false) != bool(real):
            found = (
                f"only incidents marked {'false' if false else 'real'} ({false or real}) can be learned from"
            )
        else:
            found = f"there are too few verdicts on incidents ({false} false, {real} real)"
        return (
            f"Nothing is lowered: {found}. It takes {LEAST_EXAMPLES} false and {LEAST_EXAMPLES} real ones "
            "that do not overlap, leaving aside losses and silences."
        )
    if isinstance(outcome, ValueError):
        return f"Nothing is lowered: {name} cannot learn from these verdicts. {outcome}"
    figures = (
        f"On verdicts that it had not seen, {name} lowered {outcome.true_positives} of {outcome.positives} "
        f"false incidents and {len(outcome.false_positives)} of {outcome.negatives} real ones"
    )
    if outcome.helps:
        return f"Likely nuisances are lowered. {figures}."
    return f"Nothing is lowered. {figures}{_why_not(site, task, outcome)}"


def on_missed_events(site: Site, name: str, task: Task, outcome: CrossValidation | ValueError | None) -> str:
    start, events = "Missed events are not searched for", task.count(True)
    if events < LEAST_EXAMPLES:
        return f"{start}: it takes {LEAST_EXAMPLES} reported ones ({events} so far)."
    if outcome is None:
        return (
            f"{start}: it takes {task.least_negative} ordinary windows of their length to test on, "
            f"and the stored readings before the last of them give {task.count(False)}."
        )
    if isinstance(outcome, ValueError):
        return f"{start}: {name} cannot learn from these verdicts. {outcome}"
    figures = (
        f"On windows that it had not seen, {name} found {outcome.true_positives} of {outcome.positives} "
        f"missed events and alerted on {len(outcome.false_positives)} of {outcome.negatives:,} "
        "ordinary windows"
    )
    if outcome.helps:
        return f"Windows like a missed event raise an alert. {figures}."
    return f"{start}. {figures}{_why_not(site, task, outcome)}"


def _why_not(site: Site, task: Task, validation: CrossValidation) -> str:
    if len(validation.false_positives) <= task.max_false_positive_rate * validation.negatives:
        return (
            ", which is too few to show that it helps. More verdicts may change that, "
            "unless windows that look alike have been given opposite ones."
        )
    zone = site.zone
    wrong = [
        _verdict(site, item.window.verdict)
        if item.window
        else f"{item.asset} at {when(int(item.bags[0].times[0]), zone)}"
        for item in validation.false_positives
    ]
    return (
        f", and may err on only {task.max_false_positive_rate * 100:g}%. These look like the other side, "
        f"so check them: {some_of(wrong)}."
    )


def on_set_aside(site: Site, training_set: TrainingSet) -> Iterator[str]:
    if training_set.contradictory:
        pairs = [
            f"{_verdict(site, real)} is real but {_verdict(site, false)} is false"
            for real, false in training_set.contradictory
        ]
        yield f"Verdicts that contradict each other are left out until one is withdrawn: {some_of(pairs)}."
    if training_set.empty:
        windows = [_verdict(site, verdict) for verdict in training_set.empty]
        yield (
            f"Left out for having no scored readings, as in warm-up or after retention: {some_of(windows)}."
        )


def like_a_missed_event(site: Site, onset: int, events: int, feature: str) -> str:
    where = feature.partition(": ")[2] or feature.partition(" of ")[2]
    since = when(onset, site.zone)
    mostly = f", mostly in {where}" if where else ""
    return f"Readings since {since} are like {counted(events, 'event')} reported as missed{mostly}."


def _verdict(site: Site, verdict: Verdict) -> str:
    return f"verdict {verdict.id} ({verdict.asset} at {when(verdict.start, site.zone)})"
