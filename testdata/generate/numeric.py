"""Writes the cases of the imputer, the scalers and PolynomialFeatures, from scikit-learn."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from tables import Fields, case, mixed, write

warnings.simplefilter("ignore")  # of the empty columns, which are meant

NUMBERS, TEXT = ["height", "income", "children"], ["city", "plan"]
TRAIN, TEST = mixed(1, 17), mixed(2, 6, gaps=0.3)
# Columns that are empty, complete and constant in training, and one whose most frequent values tie.
ODD = pd.DataFrame({"empty": np.nan, "full": [4.0, -1, 9, 2, 2, 30], "same": 7.5, "tie": [3, 3, -2, -2, 8, np.nan]})
ODD_TEST = pd.DataFrame({"empty": [5, np.nan], "full": [np.nan, 1], "same": [8, np.nan], "tie": [np.nan, 0]})
TIED_TEXT = pd.DataFrame({"word": ["pear", "pear", "fig", "fig", "apple", None]})
PLAIN, UNUSUAL, WORDS = (TRAIN[NUMBERS], TEST[NUMBERS]), (ODD, ODD_TEST), (TRAIN[TEXT], TEST[TEXT].replace("Lima", "Pune"))


def cases(estimator: Any, attributes: list[str], **named: tuple[tuple[pd.DataFrame, pd.DataFrame], Fields]) -> list[Fields]:
    return [case(name, estimator(**params), params, *frames, attributes=attributes) for name, (frames, params) in named.items()]


def marked(value: Any, frames: tuple[pd.DataFrame, pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    return frames[0].fillna(value), frames[1].fillna(value)


write(
    "simple_imputer.json",
    cases(
        SimpleImputer,
        ["statistics"],
        mean=(PLAIN, {}),
        median=(PLAIN, {"strategy": "median", "add_indicator": True}),
        most_frequent=((TRAIN, TEST), {"strategy": "most_frequent"}),
        constant=(PLAIN, {"strategy": "constant", "fill_value": -2.5}),
        empty_dropped=(UNUSUAL, {"add_indicator": True}),
        empty_kept=(UNUSUAL, {"strategy": "median", "keep_empty_features": True, "add_indicator": True}),
        empty_constant=(UNUSUAL, {"strategy": "constant"}),
        empty_constant_kept=(UNUSUAL, {"strategy": "constant", "fill_value": 3, "keep_empty_features": True}),
        ties=(UNUSUAL, {"strategy": "most_frequent"}),
        tied_text=((TIED_TEXT, TIED_TEXT), {"strategy": "most_frequent"}),
        unseen_text=(WORDS, {"strategy": "most_frequent", "add_indicator": True}),
        default_text=(WORDS, {"strategy": "constant"}),
        given_text=(WORDS, {"strategy": "constant", "fill_value": "Oslo"}),
        marked_mean=(marked(-1, PLAIN), {"missing_values": -1, "add_indicator": True}),
        marked_median=(marked(2, UNUSUAL), {"missing_values": 2, "strategy": "median"}),
        marked_most_frequent=(marked(0, PLAIN), {"missing_values": 0, "strategy": "most_frequent"}),
        marked_text=(marked("none", WORDS), {"missing_values": "none", "strategy": "most_frequent", "add_indicator": True}),
    )
    + [case("mean_of_text", SimpleImputer(), {}, TRAIN, TEST, error=True)],
)

FULL = ODD.drop(columns="empty"), ODD_TEST.drop(columns="empty")
write(
    "robust_scaler.json",
    cases(
        RobustScaler,
        ["center", "scale"],
        default=(PLAIN, {}),
        constant=(FULL, {}),
        deciles=(PLAIN, {"quantile_range": (10, 90), "unit_variance": True}),
        extremes=(PLAIN, {"quantile_range": (0, 100)}),
        constant_unit_variance=(FULL, {"unit_variance": True}),
    )
    + cases(RobustScaler, ["scale"], no_centering=(PLAIN, {"with_centering": False}))
    + cases(RobustScaler, ["center"], no_scaling=(PLAIN, {"with_scaling": False})),
)

write(
    "standard_scaler_missing.json",
    cases(
        StandardScaler, ["mean", "var", "scale"], default=(PLAIN, {}), constant=(FULL, {}), no_mean=(PLAIN, {"with_mean": False})
    )
    + [case("weights", StandardScaler(), {}, *PLAIN, weights=np.arange(17) % 4 * 1.5, attributes=["mean", "var"])],
)
write(
    "minmax_scaler_missing.json",
    cases(MinMaxScaler, ["data_min", "data_max"], default=(PLAIN, {}), clip=(FULL, {"feature_range": (-1, 3), "clip": True})),
)
write("maxabs_scaler_missing.json", cases(MaxAbsScaler, ["max_abs"], default=(PLAIN, {}), constant=(FULL, {})))

WHOLE = mixed(3, 3, gaps=0)[NUMBERS], mixed(4, 2, gaps=0)[NUMBERS]
write(
    "polynomial_features.json",
    cases(
        PolynomialFeatures,
        ["powers"],
        default=(WHOLE, {}),
        cubic=(WHOLE, {"degree": 3, "include_bias": False}),
        interactions=(WHOLE, {"degree": 5, "interaction_only": True}),
        range=(WHOLE, {"degree": (2, 3)}),
        range_of_interactions=(WHOLE, {"degree": (2, 2), "interaction_only": True, "include_bias": False}),
        range_from_zero=(WHOLE, {"degree": (0, 1), "include_bias": False}),
        only_bias=(WHOLE, {"degree": 0}),
    )
    + [
        case("nothing", PolynomialFeatures(0, include_bias=False), {"degree": 0, "include_bias": False}, *WHOLE, error=True),
        case("missing", PolynomialFeatures(), {}, *PLAIN, error=True),
    ],
)
