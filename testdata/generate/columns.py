"""Writes the cases of ColumnTransformer, from scikit-learn."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from tables import Fields, case, mixed, write

TRAIN, TEST = mixed(1, 17), mixed(2, 6, gaps=0.3).replace("Lima", "Pune")

# estimators/columns_test.go has the same steps, under the same names.
STEPS: dict[str, Any] = {
    "drop": "drop",
    "passthrough": "passthrough",
    "scale": StandardScaler(),
    "fill and scale": make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    "flag and scale": make_pipeline(SimpleImputer(add_indicator=True), MinMaxScaler()),
    "fill and reduce": make_pipeline(SimpleImputer(), StandardScaler(), PCA(2)),
    "fill and multiply": make_pipeline(SimpleImputer(), PolynomialFeatures()),
    "fill text": SimpleImputer(strategy="constant"),
    "one-hot": OneHotEncoder(handle_unknown="ignore"),
    "strict one-hot": OneHotEncoder(),
    "fill and one-hot": make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")),
    "mode and ordinal": make_pipeline(
        SimpleImputer(strategy="most_frequent"), OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    ),
}
KINDS = {"number": make_column_selector(dtype_include=np.number), "category": make_column_selector(dtype_exclude=np.number)}
KINDS["time"] = make_column_selector(dtype_include="datetime")


def columns_case(
    name: str, *steps: tuple[str, str, list[str] | str], remainder: str = "drop", prefix: bool = True, error: bool = False
) -> Fields:
    """Each step is its name, a key of STEPS, and its columns or their kind."""
    transformers = [(step, STEPS[key], KINDS[chosen] if isinstance(chosen, str) else chosen) for step, key, chosen in steps]
    transformer = ColumnTransformer(
        transformers, remainder=STEPS[remainder], verbose_feature_names_out=prefix, sparse_threshold=0
    )
    listed = [
        {"name": step, "transformer": key} | ({"kinds": [chosen]} if isinstance(chosen, str) else {"columns": chosen})
        for step, key, chosen in steps
    ]
    return case(
        name, transformer, {"transformers": listed, "remainder": remainder, "NoPrefix": not prefix}, TRAIN, TEST, error=error
    )


write(
    "column_transformer.json",
    [
        columns_case("by kind", ("num", "fill and scale", "number"), ("cat", "fill and one-hot", "category")),
        columns_case("in the order listed", ("cat", "one-hot", ["plan", "city"]), ("num", "scale", ["income", "height"])),
        columns_case("the remainder passes", ("gone", "drop", ["plan"]), ("num", "scale", ["income"]), remainder="passthrough"),
        columns_case("the remainder is fitted", ("cat", "mode and ordinal", "category"), remainder="flag and scale"),
        columns_case(
            "a column twice",
            ("kept", "passthrough", ["height"]),
            ("pca", "fill and reduce", "number"),
            ("poly", "fill and multiply", ["height", "children"]),
        ),
        columns_case(
            "text stays text", ("cat", "fill text", "category"), ("none", "scale", "time"), remainder="passthrough", prefix=False
        ),
        columns_case("no such column", ("num", "scale", ["height", "weight"]), error=True),
        columns_case("an unseen category", ("cat", "strict one-hot", ["city"]), error=True),
    ],
)
