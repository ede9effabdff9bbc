import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from monitor.anomaly import MILLOF
from monitor.config.site import Site
from monitor.reporting.results.of_scan import scan_file

either_method = pytest.mark.parametrize("published", [False, True])
either_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
PAIRS = {"left": [0, 1], "right": [2, 3]}
NAMED = {"left": ["a", "b"], "right": ["c", "d"]}


def noise(rows=400, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 4))


def columns(values):
    return dict(zip("abcd", values.T, strict=True))


def awkward(rows, seed):
    """Two modes, a roaming field, ties, a flag, a category and gaps."""
    random = np.random.default_rng(seed)
    values = np.column_stack(
        [noise(rows, seed), random.integers(2, size=rows), random.integers(4, size=rows)]
    )
    values[:, 0] += 12 * values[:, 4]
    values[:, 1], values[:, 2] = values[:, 1].round(), values[:, 2].cumsum()
    return np.where(random.random(values.shape) < 0.05, np.nan, values)


@parametrize_with_checks([MILLOF(), MILLOF(published=True), MILLOF(contamination=0.1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_scikit_learns_check_of_column_names():
    check_dataframe_column_names_consistency("MILLOF", MILLOF())


@either_method
@pytest.mark.parametrize("rows", [60, 1500])
def test_a_rows_score_depends_on_no_other_row_that_is_scored(rows, published):
    instances = {"left": [0, 1, 5], "right": [2, 3], "valve": [4]}
    model = MILLOF(instances, kinds={"valve": "state"}, categorical=[5], published=published)
    fitted, new = awkward(rows, 0), awkward(80, 1)
    model.fit(fitted)
    np.testing.assert_allclose(model.score_samples(fitted), model.negative_outlier_factor_, atol=1e-9)
    alone = np.concatenate([model.score_samples(row[None]) for row in new])
    np.testing.assert_allclose(
        model.score_samples(np.vstack([fitted, new[::-1]]))[: rows - 1 : -1], alone, atol=1e-9
    )
    assert model.predict(fitted).tolist() == clone(model).fit_predict(fitted).tolist()


def test_new_rows_get_scikit_learns_factors_under_the_published_method():
    fitted, new = noise(), 2 * noise(100, seed=1)
    peer = make_pipeline(MinMaxScaler(), LocalOutlierFactor(20, novelty=True)).fit(fitted)
    assert MILLOF(published=True).fit(fitted).score_samples(new) == pytest.approx(peer.score_samples(new))


@either_method
@pytest.mark.parametrize(("contamination", "share"), [("auto", 0.02), (0.1, 0.1)])
def test_healthy_new_rows_are_flagged_about_as_often_as_the_fitted(published, contamination, share):
    model = MILLOF(PAIRS, contamination=contamination, published=published).fit(noise(2500))
    assert (model.predict(noise(2500)) == -1).mean() == share
    assert (model.predict(noise(4000, seed=1)) == -1).mean() == pytest.approx(share, rel=0.5)


@either_method
def test_a_crowd_of_new_outliers_does_not_hide_itself(published):
    assert set(MILLOF(published=published).fit(noise()).predict(noise(seed=1) / 100 + 7)) == {-1}


@either_method
def test_a_field_that_never_moved_is_strange_once_it_does(published):
    model = MILLOF(published=published).fit(np.full((30, 2), 3.5))
    assert model.predict([[3.5, 3.5], [3.5, 9], [-1e300, 3.5]]).tolist()[1:] == [-1, -1]
    assert model.score_samples([[3.5, 3.5]]) == -published


@either_method
@either_frame
def test_it_names_the_instance_and_the_field(frame, published):
    new = np.vstack([9 * np.eye(4), np.full(4, np.nan)])
    model = MILLOF(NAMED, published=published).fit(frame(columns(noise())))
    why = model.explain(frame(columns(new)))
    assert why.instance.tolist() == ["left", "left", "right", "right", None]
    assert why.field.tolist() == [*"abcd", None]
    assert why.factors["left"][0] > 2 * why.factors["right"][0]
    assert model.predict(frame(columns(new))).tolist() == [-1, -1, -1, -1, 1]
    assert np.isnan(model.score_samples(frame(columns(new[4:])))).all()


@either_method
def test_an_instance_without_weight_drives_nothing(published):
    why = MILLOF(PAIRS, {"left": 0}, published=published).fit(noise()).explain([[50, 0, 0, 6]])
    assert (why.instance[0], why.field[0]) == ("right", 3)


@either_frame
@either_method
def test_a_frames_text_is_a_category_and_its_other_columns_are_left_alone(frame, published):
    def table(values, modes):
        return frame(
            columns(values) | {"mode": modes, "time": np.arange(len(values)).astype("datetime64[ms]")}
        )

    fitted = table(noise(), ["run", "idle", "run", None] * 100)
    model = MILLOF({"live": ["a", "b", "mode"]}, published=published).fit(fitted)
    new = table(np.zeros((3, 4)), ["idle", None, "trip"])
    assert model.predict(new).tolist() == [1, 1, -1]
    assert model.explain(new).field[2] == "mode"
    with pytest.raises(ValueError, match="time holds neither numbers nor text; leave it out"):
        MILLOF().fit(fitted)


def test_pandas_own_types_mean_what_the_plain_ones_do():
    values = awkward(200, 0)
    typed = pd.DataFrame(values).astype({0: "Float64", 1: "Int64", 3: object, 4: "boolean", 5: "category"})
    expected = MILLOF(categorical=[5]).fit(values).negative_outlier_factor_
    assert MILLOF().fit(typed).negative_outlier_factor_ == pytest.approx(expected)


def test_text_among_numbers_is_missing_and_said_to_be():
    table = pd.DataFrame(columns(noise())).astype({"b": object})
    expected = MILLOF().fit(table.assign(b=table.b.mask(table.index == 3))).negative_outlier_factor_
    table.loc[3, "b"] = "I/O Timeout"
    with pytest.warns(UserWarning, match="text among numbers"):
        assert MILLOF().fit(table).negative_outlier_factor_ == pytest.approx(expected)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_in_a_pipeline_and_through_a_pickle(output):
    pipeline = make_pipeline(StandardScaler().set_output(transform=output), MILLOF(NAMED))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(pd.DataFrame(columns(noise())))))
    assert pipeline.predict(pd.DataFrame(columns(np.array([[0, 0, 0, 0], [0, 0, 8, 0]])))).tolist() == [1, -1]


@either_method
def test_it_gives_the_scores_and_outliers_of_scan(tmp_path, published):
    table = pl.DataFrame(columns(noise().cumsum(axis=0).round(3)) | {"mode": ["run"] * 397 + ["trip"] * 3})
    table.write_csv(tmp_path / "rows.csv")
    instances = {name: {"kind": "measurement", "fields": fields} for name, fields in NAMED.items()}
    site = Site.model_validate(
        {"instances": instances | {"m": {"kind": "state", "fields": ["mode"], "weight": 1}}}
    )
    scan_file(tmp_path / "rows.csv", site, tmp_path / "out", published=published)
    scanned = pl.read_csv(tmp_path / "out/scores.csv")
    model = MILLOF(NAMED | {"m": ["mode"]}, {"m": 1}, kinds={"m": "state"}, published=published, ordered=True)
    assert (model.fit_predict(table) == -1).tolist() == (scanned["outlier"] == 1).to_list()
    assert -model.score_samples(table) == pytest.approx(scanned["score"].to_numpy())


@pytest.mark.parametrize(
    ("parameters", "remedy"),
    [
        ({"instances": {"x": ["e"]}}, "names the column 'e', which X lacks; use one of: a, b, c, d"),
        ({"instances": {"x": [4]}}, "names the column 4"),
        ({"instances": {"x": "ab"}}, "must be a list of column names"),
        ({"instances": {"x": []}}, "has no columns"),
        ({"instances": [["a"]]}, "must map names to columns"),
        ({"instances": NAMED, "weights": {"lfet": 1}}, "'lfet', which is no instance"),
        ({"instances": NAMED, "weights": [1, 2]}, "must be a dict"),
        ({"weights": {"all": -1}}, "from 0 up"),
        ({"weights": {"all": 0}}, "all weights are 0"),
        ({"kinds": {"all": "valve"}}, "must be one of measurement, state, setting"),
        ({"categorical": ["e"]}, "categorical names the column 'e'"),
        ({"contamination": 0.7}, "at most 0.5"),
    ],
)
def test_a_mistake_names_its_remedy(parameters, remedy):
    with pytest.raises(ValueError, match=remedy):
        MILLOF(**parameters).fit(pd.DataFrame(columns(noise(20))))


def test_names_need_a_frame_and_a_fit_needs_values():
    with pytest.raises(ValueError, match="X has no column names, so use 0 to 3"):
        MILLOF(NAMED).fit(noise())
    with pytest.raises(ValueError, match="needs 4 rows that hold a value"):
        MILLOF().fit(np.full((9, 2), np.nan))


def test_importing_the_packages_loads_no_numerical_library():
    check = "import sys, monitor.anomaly; assert 'MILLOF' in dir(monitor.anomaly); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "sklearn", "polars", "pydantic"} & set(loaded.split())
