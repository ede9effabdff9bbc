import numpy as np

from monitor.mil import CitationKNN
from tests.mil.planted import accuracy, planted


def test_finds_the_planted_concept():
    # It learns no feature weights, so the concept has to show in all of them.
    train, test = (planted(60, seed, features=10, concept=np.resize([2, -2], 10)) for seed in (0, 1))
    # The noise in a bag of either class is near the noise in the other's, which costs some votes.
    assert accuracy(CitationKNN().fit(train.bags, train.labels), test) >= 0.85


def test_a_case_worked_out_by_hand():
    bags = [[[0], [100]], [[1]], [[3]], [[10]]]
    learner = CitationKNN(n_references=1, citer_rank=1).fit(bags, [0, 0, 1, 1])
    # Each bag cites what is strictly closer than its nearest neighbour: 1, 1, 2 and 7 away.
    votes = {
        4: 1 + 1 + 1,  # refers to 3, cited by 3 and 10
        1.5: -1 - 1 + 1,  # refers to 1, cited by 1 and 3
        2: -1 + 1,  # refers to 1, the earlier of two, and is cited by 3 alone: a tie
        99.5: -1 - 1,  # close to the first bag's other instance
    }
    queries = [[[place]] for place in votes]
    assert (learner.decision_function(queries) + 0.5).tolist() == list(votes.values())
    assert learner.predict(queries).tolist() == [1, 0, 0, 0]
