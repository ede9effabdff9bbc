"""MI-SVM: each positive bag is represented by its most positive instance."""

import numpy as np

from monitor.arrays import Bools
from monitor.mil._bags import Bags
from monitor.mil._margins import Machine, Trainer, WitnessLearner


class BagSVM(WitnessLearner):
    """MI-SVM (Andrews, Tsochantaridis and Hofmann). Instance scores are the SVM's margins.

    Parameters and attributes are those of `InstanceSVM`. A `positive_share` above 0 extends the published
    method: a bag then has several witnesses, which share its cost.
    """

    def _train(self, trainer: Trainer, bags: Bags, positive: Bools) -> Machine:
        in_positive_bag = positive[bags.owner]
        machine, values = trainer.on_positive_bags(positive, self.C)
        tried: set[bytes] = set()
        for _ in range(self.max_iter - 1):
            witnesses = self._witnesses(bags, values)
            chosen = witnesses & in_positive_bag
            if chosen.tobytes() in tried:
                break
            tried.add(chosen.tobytes())
            costs = self.C * chosen / bags.sum(witnesses.astype(float))[bags.owner]
            machine, values = trainer.on_instances(costs, np.where(in_positive_bag, 0, self.C))
        return machine
