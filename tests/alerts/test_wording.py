from monitor.alerts.wording import suspect_of


def test_a_loss_that_went_away_is_not_put_down_to_the_product():
    assert [suspect_of("sudden_loss", lost) for lost in (12.0, 0.0)] == ["Product", "Gauge or meter"]
    assert suspect_of("sensor_fault", None) == "Gauge"
