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
    if not len(rows := scored.outlier.nonzero()[0]):
        return texts
    instances, leaders = subject.layout.instances, np.fmax(scored.shares[rows], 0.0).argmax(axis=1)
    for row, leader in zip(rows.tolist(), leaders.tolist(), strict=True):
        if leader == len(instances) and analysis.balanced:
            moved = analysis.balanced.residual[row]
            text = f"{BALANCE}: the book error moved by {moved:+.1f} standard deviations"
        else:
            columns = instances[leader].columns
            strays = leading_columns(scored.deviations[row].take(columns))
            leading = [columns[index] for index in strays] or columns[:3]
            read, usual = values[row].tolist(), expected[row].tolist()
            fields = (subject.evidence(column, read[column], usual[column]) for column in leading)
            text = f"{instances[leader].name}: {', '.join(map(subject.against_expected, fields))}"
        texts[row] = f"{text}; {texts[row]}" if texts[row] else text
    return texts


def _name_missing(subject: Subject, missing: Bools, texts: Texts) -> None:
    fields, rows = subject.layout.fields, np.flatnonzero(missing.any(axis=1))
    patterns = missing.take(rows, axis=0).view(f"V{len(fields)}")[:, 0].tolist()
    named = {
        gaps: f"missing: {some_of(list(compress(fields, gaps)), _NAMED_MISSING)}" for gaps in set(patterns)
    }
    texts[rows] = [named[gaps] for gaps in patterns]
