"""The learners by their names in the config. Nothing heavy is loaded until one is made."""

from collections.abc import Sequence
from typing import Any

from monitor.arrays import Floats
from monitor.config.learning import LearnerName
from monitor.verdicts.questions import Example

CLASS_NAMES: dict[LearnerName, str] = {
    "hkmil": "HKMIL",
    "eldb": "ELDB",
    "diverse_density": "DiverseDensity",
    "emdd": "EMDD",
    "idd": "IDD",
    "citation_knn": "CitationKNN",
    "sparse_mil": "SparseMIL",
    "instance_svm": "InstanceSVM",
    "bag_svm": "BagSVM",
    "bag_mean": "BagMean",
}


def fitted(name: LearnerName, examples: Sequence[Example]) -> Any:
    from monitor import mil

    # The features share one unit already; standardising would make the noise as loud as the events.
    return getattr(mil, CLASS_NAMES[name])(standardize=False).fit(*training_set(examples))


def training_set(examples: Sequence[Example]) -> tuple[list[Floats], list[bool]]:
    pairs = [(bag.instances, item.positive) for item in examples if item.taught for bag in item.bags]
    return [instances for instances, _ in pairs], [label for _, label in pairs]
