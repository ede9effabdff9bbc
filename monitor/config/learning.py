"""The `learning` section."""

from typing import Literal

from connectors.settings import Settings

LearnerName = Literal[
    "hkmil",
    "eldb",
    "diverse_density",
    "emdd",
    "idd",
    "citation_knn",
    "sparse_mil",
    "instance_svm",
    "bag_svm",
    "bag_mean",
]


class LearningSettings(Settings):
    """What the daemon learns from operators' verdicts."""

    learner: LearnerName | Literal["off"] = "hkmil"
    """`tankwatch learn` compares them on the site's verdicts. With `off`, verdicts are only kept."""
