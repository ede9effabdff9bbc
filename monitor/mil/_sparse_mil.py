"""sMIL: an SVM that expects only a share of a positive bag to be positive."""

from dataclasses import replace
from typing import ClassVar

from monitor.arrays import Bools, Floats
from monitor.mil._bags import Bags
from monitor.mil._margins import Machine, MarginLearner, Trainer
from monitor.mil._parameters import POSITIVE_SHARE, Allowed


class SparseMIL(MarginLearner):
    """sMIL (Bunescu and Mooney). A bag's score is the mean of its instances' margins.

    Negative instances must reach -1, and the mean over a positive bag 2 × `positive_share` - 1. The paper
    assumes one positive instance instead, so that its margin depends on the bag's size. The mean is taken
    in the kernel's space, as the kernel of a bag's centre gives the mean margin only when it is linear.

    Parameters
    ----------
    C
        The cost of a mistake.
    kernel
        "rbf" is exp(-|x - x'|² / features); or "linear".
    positive_share
        The least share of a positive bag's instances that are positive.
    threshold
        The mean margin from which a bag is positive. None fits it to the training bags;
        `positive_share` - 1 is the SVM's own.
    standardize
        Scale each feature by the training instances' mean and deviation.

    Attributes
    ----------
    threshold_
        The threshold in use.
    """

    _allowed: ClassVar[dict[str, Allowed]] = MarginLearner._allowed | {"positive_share": POSITIVE_SHARE}

    def __init__(
        self,
        *,
        C: float = 10.0,
        kernel: str = "rbf",
        positive_share: float = 0.5,
        threshold: float | None = None,
        standardize: bool = True,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.positive_share = positive_share
        self.threshold = threshold
        self.standardize = standardize

    def _train(self, trainer: Trainer, bags: Bags, positive: Bools) -> Machine:
        # Substituting f = share × g + share - 1 turns the problem into an ordinary SVM for g.
        share = self.positive_share
        g, _ = trainer.on_positive_bags(positive, self.C / share)
        return replace(g, coefficients=share * g.coefficients, intercept=share * g.intercept + share - 1)

    def _summarise(self, bags: Bags, values: Floats) -> Floats:
        return bags.mean(values)
