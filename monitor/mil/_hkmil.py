"""HKMIL: hierarchical key instance selection, Fisher vectors and a weighted ensemble."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from monitor.arrays import Bools, Floats, Ints
from monitor.mil._bags import Bags, check_labels
from monitor.mil._base import InstanceScorer
from monitor.mil._decisions import rbf_svm, weighted_vote
from monitor.mil._distances import squared_distances
from monitor.mil._fisher import Mixture
from monitor.mil._key_instances import KeySets
from monitor.mil._parameters import POSITIVE, POSITIVE_SHARE, SHARE, Allowed, at_least, one_of
from monitor.mil._pruning import Pruning, emphasis
from monitor.mil._sampling import Reservoir, stratified_folds

_FOLDS = 3
_DRIFT = 3.0  # standard errors


@dataclass(frozen=True)
class _Embedding:
    """One state of the key sets, as a way to embed bags."""

    pruning: Pruning
    mixture: Mixture


class HKMIL(InstanceScorer):
    """Hierarchical key instance selection for multi-instance embedding learning.

    Key instances for each class are chosen, then refined over some rounds. Every state of them prunes the
    bags in its own way, and an SVM learns from the pruned bags' Fisher vectors. Those SVMs vote, with one
    more that sees whole bags. Instance scores run from 0 (like the negative keys) to 1 (like the positive).

    It departs from the paper where that gives no rule, or one that fails:

    - Each subspace has ten clusters, as one would tie a bag's instances. Unsampled instances are assigned
      too, since scoring them zero only adds noise.
    - The affinity's bandwidth is the median squared distance. Without one it vanishes in many dimensions.
    - A candidate replaces the weakest key of its own class if it fits better. The published rule has lost
      its comparison signs. An instance's score, undefined there, is the positive keys' share of its affinity.
    - The bags most like the negative keys are pruned, where the paper's experiments take random ones.
      Density can delete a rare positive instance, hence beta 0 and the member that sees whole bags.
    - A Fisher vector gets its signed square root before its unit length, as the paper's text has it. Its
      formula has the reverse, which leaves lengths unequal.
    - `partial_fit` and `drift` are this project's. The paper only proposes an update.

    Parameters
    ----------
    n_rounds
        Rounds of refinement.
    prune_share
        The share of the training bags that lose half their instances; 0 turns pruning off.
    beta
        1 prefers instances from the dense part of a bag, 0 ignores density, "auto" tries both.
    n_components
        Gaussians in each mixture.
    C
        The SVMs' cost of a mistake.
    learning_rate
        How far `partial_fit` moves the mixtures towards a batch. None weighs all instances ever seen alike.
    max_bags
        The most bags retained for `partial_fit`, half for each class.
    standardize
        Scale each feature by the training instances' mean and deviation.
    random_state
        The same seed and the same calls give the same model.

    Attributes
    ----------
    drifted_
        Whether a batch given to `partial_fit` had a `drift` above 3. Only `fit` clears it.
    beta_
        The beta in use.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_rounds": at_least(0),
        "prune_share": SHARE,
        "beta": one_of("auto", 0, 1),
        "n_components": at_least(1),
        "C": POSITIVE,
        "learning_rate": POSITIVE_SHARE.or_none(),
        "max_bags": at_least(2),
    }

    def __init__(
        self,
        *,
        n_rounds: int = 4,
        prune_share: float = 0.5,
        beta: int | str = "auto",
        n_components: int = 1,
        C: float = 10.0,
        learning_rate: float | None = None,
        max_bags: int = 1000,
        standardize: bool = True,
        random_state: int | RandomState | None = 0,
    ) -> None:
        self.n_rounds = n_rounds
        self.prune_share = prune_share
        self.beta = beta
        self.n_components = n_components
        self.C = C
        self.learning_rate = learning_rate
        self.max_bags = max_bags
        self.standardize = standardize
        self.random_state = random_state

    def partial_fit(self, X: Iterable[ArrayLike], y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from more bags. The first call is `fit` and needs both classes; later ones need only a bag.

        The scaling, the bandwidth and beta stay as they were fitted: call `fit` again once `drifted_`.
        `classes` is accepted for scikit-learn's sake and not needed.
        """
        if not hasattr(self, "classes_"):
            return self.fit(X, y)
        self._check_parameters()
        given = self._checked(X)
        labels = check_labels(y, given)
        if unknown := set(labels.tolist()) - set(self.classes_.tolist()):
            raise ValueError(
                f"The label {unknown.pop()!r} is not one of {self.classes_.tolist()}. Use those."
            )
        self.drifted_ |= self._drift(given) > _DRIFT
        self._update(self._scaling.apply(given), labels == self.classes_[1])
        return self

    def drift(self, X: Iterable[ArrayLike]) -> float:
        """By how many standard errors these bags are less likely than the retained ones. Above 3, refit.

        Infinite when a feature that was constant in training has changed, since the model cannot see it.
        """
        return self._drift(self._checked(X))

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """A row per bag: its Fisher vector, of unit length. Similar bags have a large dot product."""
        bags = self._scaled(X)
        return self._whole.embed(bags)

    def _fit(self, bags: Bags, positive: Bools) -> None:
        self._random = random = check_random_state(self.random_state)
        states = [KeySets.select(bags, positive, random)]
        for _ in range(self.n_rounds):
            states.append(states[-1].refine(bags, positive, random))
        prunings = [Pruning.fit(keys, bags, self.prune_share) for keys in states]
        self._whole = Mixture.fit(bags.instances, self.n_components, random)

        folds, families = stratified_folds(positive, _FOLDS, random), []
        for beta in (1, 0) if self.beta == "auto" else (int(self.beta),):
            stress, embeddings, accuracy = emphasis(bags, beta), [], 0.0
            for pruning in prunings:
                pruned = pruning.apply(bags, stress)
                embeddings.append(
                    _Embedding(pruning, Mixture.fit(pruned.instances, self.n_components, random))
                )
                accuracy += _accuracy(embeddings[-1].mixture.embed(pruned), positive, folds, self.C)
            families.append((round(accuracy, 9), beta, embeddings))
        _, self.beta_, self._embeddings = max(families, key=lambda family: family[:2])
        self._train(bags, positive, folds)

        self._retained = Reservoir(self.max_bags, random)
        self._retained.add(list(bags), positive)
        self.drifted_: bool = False

    def _update(self, batch: Bags, labels: Bools) -> None:
        newest, retained = self._embeddings[-1], self._retained
        known = Bags.of([*retained.bags, *batch]), np.r_[retained.positive, labels]
        states = [(embedding.pruning.keys, embedding.mixture) for embedding in self._embeddings[1:]]
        states.append((newest.pruning.keys.extend(*known, len(batch), self._random), newest.mixture))
        retained.add(list(batch), labels)
        bags, positive = Bags.of(retained.bags), retained.positive
        stress, self._embeddings = emphasis(batch, self.beta_), []
        for keys, mixture in states:
            pruning = Pruning.fit(keys, bags, self.prune_share)
            pruned = pruning.apply(batch, stress)
            self._embeddings.append(_Embedding(pruning, mixture.update(pruned.instances, self.learning_rate)))
        self._whole = self._whole.update(batch.instances, self.learning_rate)
        # The mixtures have moved, so the old SVMs no longer fit the embeddings.
        self._train(bags, positive, stratified_folds(positive, _FOLDS, self._random))

    def _train(self, bags: Bags, positive: Bools, folds: Ints) -> None:
        embeddings = self._embed(bags)
        self._svms = [rbf_svm(self.C).fit(vectors, positive) for vectors in embeddings]
        self._weights = np.array([_accuracy(vectors, positive, folds, self.C) for vectors in embeddings])

    def _embed(self, bags: Bags) -> list[Floats]:
        stress = emphasis(bags, self.beta_)
        pruned = [
            embedding.mixture.embed(embedding.pruning.apply(bags, stress)) for embedding in self._embeddings
        ]
        return [*pruned, self._whole.embed(bags)]

    def _decide(self, bags: Bags) -> Floats:
        members = zip(self._svms, self._embed(bags), strict=True)
        return weighted_vote([svm.decision_function(vectors) for svm, vectors in members], self._weights)

    def _score_instances(self, instances: Floats) -> Floats:
        return np.asarray(
            np.mean(
                [embedding.pruning.keys.positiveness(instances) for embedding in self._embeddings], axis=0
            )
        )

    def _drift(self, given: Bags) -> float:
        if self._scaling.hides_change(given):
            return math.inf
        usual = self._whole.likelihoods(Bags.of(self._retained.bags))
        now = self._whole.likelihoods(self._scaling.apply(given))
        error = usual.std(ddof=1) * math.sqrt(1 / len(now) + 1 / len(usual))
        return float((usual.mean() - now.mean()) / max(error, 1e-9))


def _accuracy(vectors: Floats, positive: Bools, folds: Ints, C: float) -> float:
    """A member's weight. It flatters the member, since the key sets have seen every label."""
    if min(positive.sum(), (~positive).sum()) < 2:
        return 1.0
    kernel = np.exp(-squared_distances(vectors, vectors) / (vectors.shape[1] * vectors.var() or 1))
    right = 0
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        svm = SVC(C=C, kernel="precomputed", random_state=0).fit(
            kernel[np.ix_(train, train)], positive[train]
        )
        right += (svm.predict(kernel[np.ix_(test, train)]) == positive[test]).sum()
    return right / len(positive)
