"""From a learner's score to a probability, by Platt's method on scores that were held out."""

import numpy as np

from monitor.arrays import Bools, Floats


class Calibration:
    """Whether the bag is like the positive examples counts as well, as the learner cannot know that."""

    def __init__(self, scores: Floats, in_domain: Bools, positive: Bools, weights: Floats) -> None:
        from sklearn.linear_model import LogisticRegression

        self._centre, self._spread = scores.mean(), scores.std() or 1.0
        # Platt's targets: n examples that all agree earn (n + 1) / (n + 2), never certainty.
        doubt = 1 / (np.where(positive, weights[positive].sum(), weights[~positive].sum()) + 2)
        evidence = self._evidence(scores, in_domain)
        self._model = LogisticRegression(C=10).fit(
            np.vstack([evidence, evidence]),
            np.concatenate([positive, ~positive]),
            np.concatenate([weights * (1 - doubt), weights * doubt]),
        )

    def probability(self, scores: Floats, in_domain: Bools) -> Floats:
        return np.asarray(self._model.predict_proba(self._evidence(scores, in_domain))[:, 1])

    def _evidence(self, scores: Floats, in_domain: Bools) -> Floats:
        return np.column_stack([(scores - self._centre) / self._spread, in_domain])
