"""Batch MIL-LOF as a scikit-learn outlier detector."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from connectors.formats.frames import column_at, is_frame, is_pandas
from connectors.formats.names import listed
from monitor.anomaly.bags.arguments import instances_of, positions_of
from monitor.anomaly.bags.encoding import Encoding
from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.batch.model import MIN_ROWS, BatchModel, count_judgeable
from monitor.anomaly.batch.published import MOST_ROWS
from monitor.arrays import Floats, Ints, Texts

Column = str | int


class Explanation(NamedTuple):
    """By row. `instance` and `field` are None for a row in which nothing is unusual."""

    instance: Texts
    """The name of the instance that adds most to the score."""
    field: Texts
    """Its column in which the row is furthest from its neighbours: a name, or for an array a position."""
    factors: dict[str, Floats]
    """How strange each instance is; NaN where all its fields are missing."""


class MILLOF(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Multi-instance Local Outlier Factor: a row is a bag of instances, each judged among its own kind.

    It scores new rows and those it was fitted on alike: no row counts as its own neighbour. NaN is missing.

    Parameters
    ----------
    instances : maps a name to column names or positions. Other columns are ignored. By default all
        columns are one instance, `all`.
    weights : by instance, in place of its share of the fields.
    kinds : by instance, `state` or `setting` in place of `measurement`. Those count only when rare.
    categorical : columns whose numbers are only labels. A frame's text and categories are that anyway.
    contamination : the share of the fitted rows that are outliers. `auto` takes sqrt(n) of n rows.
    published : use the paper's method exactly.
    ordered : the rows are a time series. Each is then also judged from the one before it, as by
        `tankwatch scan`, so its score does depend on the rows that are scored with it.

    Attributes
    ----------
    offset_ : `decision_function` is `score_samples` less this.
    negative_outlier_factor_ : `score_samples` of the fitted rows.
    """

    def __init__(
        self,
        instances: Mapping[str, Sequence[Column]] | None = None,
        weights: Mapping[str, float] | None = None,
        *,
        kinds: Mapping[str, str] | None = None,
        categorical: Sequence[Column] | None = None,
        contamination: float | str = "auto",
        published: bool = False,
        ordered: bool = False,
    ) -> None:
        self.instances = instances
        self.weights = weights
        self.kinds = kinds
        self.categorical = categorical
        self.contamination = contamination
        self.published = published
        self.ordered = ordered

    def fit(self, X: Any, y: object = None) -> Self:
        share = self.contamination
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise ValueError(f"contamination must be 'auto', or above 0 and at most 0.5, not {share!r}")
        X = self._checked(X, reset=True)
        self._instances = self._resolved_instances()
        numbers, words = self._cells(X)
        labels = {
            *positions_of("categorical", () if self.categorical is None else self.categorical, self._position)
        }
        types = ["category" if at in labels or _is_categorical(X, at) else None for at in range(X.shape[1])]
        self._categorical = Encoding.fit(types, numbers, words).categorical
        values = self._encoded(numbers, words)

        rows = count_judgeable(values, self._instances)
        if rows < MIN_ROWS:
            raise ValueError(f"MILLOF needs {MIN_ROWS} rows that hold a value, and X has {rows} sample(s)")
        if self.published and rows > MOST_ROWS:
            raise ValueError(f"published=True takes at most {MOST_ROWS:,} rows; give fewer, or leave it out")
        self._model = BatchModel(
            values, self._categorical, self._instances, published=self.published, ordered=bool(self.ordered)
        )
        self.negative_outlier_factor_ = scores = -self._model.fitted.score
        self.offset_ = -self._model.edge if share == "auto" else float(np.nanquantile(scores, float(share)))
        return self

    def score_samples(self, X: Any) -> Floats:
        """The opposite of the composite factor: lower is stranger. NaN for a row without any value."""
        values = self._values(X)
        return -self._model.score(values).score

    def decision_function(self, X: Any) -> Floats:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: object = None) -> Ints:
        """As `fit(X).predict(X)`, without scoring the rows a second time."""
        return np.where(self.fit(X).negative_outlier_factor_ < self.offset_, -1, 1)

    def explain(self, X: Any) -> Explanation:
        """Which instance and field drove each row's score."""
        values = self._values(X)
        factors = self._model.score(values).factors
        instances, fields = self._model.drivers(values, factors)
        names = [instance.name for instance in self._instances]
        columns = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return Explanation(
            np.array([*names, None], object)[instances],
            np.array([*columns, None], object)[fields],
            dict(zip(names, factors.T, strict=True)),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _values(self, X: Any) -> Floats:
        check_is_fitted(self, "offset_")
        return self._encoded(*self._cells(self._checked(X, reset=False)))

    def _cells(self, X: Any) -> tuple[Floats, Texts | None]:
        """The numbers, and the text of the cells that hold none."""
        if not is_frame(X):
            return X, None
        numbers, words = np.full(X.shape, np.nan), None
        for at in {at for instance in self._instances for at in instance.columns}:
            column = column_at(X, at)
            if column.dtype in (pl.String, pl.Categorical, pl.Enum):
                text = column.cast(pl.String)
                column = text.cast(pl.Float64, strict=False)
                words = np.full(X.shape, None) if words is None else words
                words[:, at] = text.set(column.is_not_null(), None).to_numpy()
            elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
                raise ValueError(
                    f"the column {column.name} holds neither numbers nor text; leave it out of instances"
                )
            numbers[:, at] = column.cast(pl.Float64).to_numpy()
        if np.isinf(numbers).any():
            raise ValueError("X contains infinity; make it NaN, which is missing")
        return numbers, words

    def _encoded(self, numbers: Floats, words: Texts | None) -> Floats:
        values, texts = Encoding(self._categorical).encode(numbers, words)
        if texts:
            columns = listed([str(at) for at in sorted(texts)])
            warnings.warn(
                f"text among numbers is taken as missing, at column position {columns}", stacklevel=2
            )
        return values

    def _resolved_instances(self) -> list[Instance]:
        given = {"all": range(self.n_features_in_)} if self.instances is None else self.instances
        return instances_of(given, self.weights, self.kinds, self._position)

    def _position(self, parameter: str, column: object) -> int:
        width, names = self.n_features_in_, list(getattr(self, "feature_names_in_", ()))
        if isinstance(column, Integral) and not isinstance(column, bool) and -width <= int(column) < width:
            return int(column) % int(width)
        if column in names:
            return names.index(column)
        cure = f"use one of: {listed(names)}" if names else f"X has no column names, so use 0 to {width - 1}"
        raise ValueError(f"{parameter} names the column {column!r}, which X lacks; {cure}")


def _is_categorical(X: Any, position: int) -> bool:
    if is_pandas(X):
        return bool(X.dtypes.iloc[position].name == "category")
    return is_frame(X) and X.dtypes[position] in (pl.Categorical, pl.Enum)
