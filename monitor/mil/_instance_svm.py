"""mi-SVM: guess a label for every instance, train, and guess again."""

import numpy as np

from monitor.arrays import Bools
from monitor.mil._bags import Bags
from monitor.mil._margins import Machine, Trainer, WitnessLearner


class InstanceSVM(WitnessLearner):
    """mi-SVM (Andrews, Tsochantaridis and Hofmann). Instance scores are the SVM's margins.

    Parameters
    ----------
    C
        The cost of a mistake.
    kernel
        "rbf" is exp(-|x - x'|² / features); or "linear".
    positive_share
        The least share of a positive bag's instances that are positive. 0 is the classic "at least one".
    max_iter
        The most rounds of training. It stops sooner when a labelling repeats.
    threshold
        The margin from which a bag is positive. None fits it to the training bags; 0 is the SVM's own.
    standardize
        Scale each feature by the training instances' mean and deviation.

    Attributes
    ----------
    threshold_
        The threshold in use.
    """

    def _train(self, trainer: Trainer, bags: Bags, positive: Bools) -> Machine:
        labels = in_positive_bag = positive[bags.owner]
        tried: set[bytes] = set()
        while labels.tobytes() not in tried and len(tried) < self.max_iter:
            tried.add(labels.tobytes())
            machine, values = trainer.on_instances(np.where(labels, self.C, 0), np.where(labels, 0, self.C))
            labels = in_positive_bag & ((values > 0) | self._witnesses(bags, values))
        return machine
