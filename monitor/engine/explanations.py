"""A few words for each outlier, and for each reading that lacks a field."""

from itertools import compress

import numpy as np

from connectors.words import some_of
from monitor.alerts.analysis import Analysis
from monitor.alerts.rules.outlier import leading_columns
from monitor.alerts.subject import Subject
from monitor.arrays import Bools, Texts
from monitor.config.sections import BALANCE

_NAMED_MISSING = 5


def explain(subject: Subject, analysis: Analysis) -> Texts:
    values, scored, expected = analysis.values, analysis.scored, analysis.expected
    texts = np.empty(len(values), object)
    missing = np.isnan(values)
    if np.count_nonzero(missing):
        _name_missing(subject, missing, texts)
    instances = subject.layout.instances
    for row in scored.outlier.nonzero()[0].tolist():
        leader = int(np.fmax(scored.shares[row], 0).argmax())
        if leader == len(instances) and analysis.balanced:
            moved = analysis.balanced.residual[row]
            text = f"{BALANCE}: the book error moved by {moved:+.1f} standard deviations"
        else:
            columns = instances[leader].columns
            leading = [
                columns[index] for index in leading_columns(scored.deviations[row].take(columns))
            ] or columns[:3]
            fields = (
                subject.evidence(column, values[row, column], expected[row, column]) for column in leading
            )
            text = f"{instances[leader].name}: {', '.join(map(subject.against_expected, fields))}"
        texts[row] = f"{text}; {texts[row]}" if texts[row] else text
    return texts


def _name_missing(subject: Subject, missing: Bools, texts: Texts) -> None:
    fields, rows = subject.layout.fields, missing.any(axis=1).nonzero()[0]
    patterns = missing.take(rows, axis=0).view(f"V{len(fields)}")[:, 0].tolist()
    named = {
        gaps: f"missing: {some_of(list(compress(fields, gaps)), _NAMED_MISSING)}" for gaps in set(patterns)
    }
    texts[rows] = [named[gaps] for gaps in patterns]
