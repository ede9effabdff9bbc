import pytest
from pydantic import ValidationError

from monitor.alerts.incident import Incident
from monitor.alerts.links import link_notes
from monitor.clock import DAY, HOUR
from monitor.config.site import Site
from tests.engine.running import IdleTank


def site(units=None, **products):
    assets = {asset: {"inventory": {"product": product}} for asset, product in products.items()}
    return Site.model_validate(IdleTank(assets=assets, units=units or {}).config)


def moved(asset, lost, onset=0, density=None):
    kind = "sudden_loss" if lost > 0 else "gain"
    return Incident(
        asset, kind, "high", onset, onset + HOUR, "", lost_m3=lost, lost_t=density and lost * density
    )


def test_a_loss_is_linked_to_the_gain_that_matches_best():
    loss, near, nearer = moved("A", 30), moved("B", -23), moved("C", -29, HOUR)
    notes = link_notes(site({"volume": "L"}, A="jet", B="jet", C="jet"), [loss, near, nearer])
    assert notes.keys() == {loss.id, nearer.id}
    assert "gain of 29,000 L at about the same time in C" in notes[loss.id]
    assert "loss of 30,000 L at about the same time in A" in notes[nearer.id]


def test_the_same_product_comes_before_a_closer_amount():
    loss, same, closer = moved("A", 30), moved("B", -23), moved("C", -30)
    assert link_notes(site(A="jet", B="jet"), [loss, same, closer]).keys() == {loss.id, same.id}


@pytest.mark.parametrize(
    ("products", "densities", "words", "is_linked"),
    [
        ({"A": "Diesel", "B": "diesel"}, (0.82, 0.845), "holds the same product", True),
        ({"A": "diesel", "B": "gas oil"}, (0.84, 0.84), "another product", False),
        ({"A": "diesel"}, (0.84, 0.842), "may hold the same product", True),
        ({}, (0.84, 0.80), "Nothing shows", False),
        ({}, (None, None), "Nothing shows", False),
    ],
)
def test_only_where_product_could_have_gone(products, densities, words, is_linked):
    pair = [moved("A", 30, density=densities[0]), moved("B", -30, density=densities[1])]
    notes = link_notes(site(**products), pair)
    for note in (notes[item.id] for item in pair):
        assert words in note
        assert ("valves" in note, "coincidence" in note) == (is_linked, not is_linked)


def test_another_amount_another_time_or_the_same_tank_is_no_match():
    incidents = [moved("A", 30), moved("B", -5), moved("C", -30, 2 * DAY), moved("A", -30)]
    assert link_notes(site(A="jet", B="jet", C="jet"), incidents) == {}


def test_a_fields_name_is_no_product():
    with pytest.raises(ValidationError, match="density is a field"):
        site(A="density")
