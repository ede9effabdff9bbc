from monitor.engine.in_step import in_step


def work(name, stages, log):
    for stage in range(stages):
        log.append(f"{name}{stage}")
        yield
    return name


def test_all_take_a_stage_before_any_takes_the_next_and_results_keep_their_order():
    log = []
    assert list(in_step([work("a", 3, log), work("b", 0, log), work("c", 2, log)])) == ["a", "b", "c"]
    assert log == ["a0", "c0", "a1", "c1", "a2"]


def test_only_a_cohort_is_under_way_at_once(monkeypatch):
    monkeypatch.setattr("monitor.engine.in_step._COHORT", 2)
    log = []
    assert list(in_step(work(name, 2, log) for name in "abc")) == ["a", "b", "c"]
    assert log == ["a0", "b0", "a1", "b1", "c0", "c1"]
