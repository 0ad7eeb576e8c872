"""Writes the cases of the encoders and TableVectorizer, from scikit-learn."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelBinarizer, LabelEncoder, OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder
from tables import Fields, case, cells, columns, mixed, write

warnings.simplefilter("ignore")  # of the unseen categories, which are meant

type Frames = tuple[pd.DataFrame, pd.DataFrame]


def table(seed: int, rows: int, gaps: float) -> pd.DataFrame:
    """Returns two columns of text and one of numbers."""
    return mixed(seed, rows, gaps)[["city", "plan", "children"]]


TRAIN, FULL = table(1, 23, 0.15), table(3, 14, 0)
SEEN = TRAIN, TRAIN[3:9]
UNSEEN = TRAIN, pd.DataFrame({"city": ["Pune", "Oslo", np.nan], "plan": ["free", "trial", "paid"], "children": [1, np.nan, 7]})
NEWLY_MISSING = FULL, TRAIN[:9]
TIES = (pd.DataFrame({"word": list("dcbadcbae"), "same": "x"}),) * 2
LISTED = [["Ürümqi", "Oslo", "Pune", "Lima", "Accra", None], ["paid", "free", None], [0, 1, 2, 3, 7, None]]
SHORT = [["Oslo", "Lima"], ["paid", "free"], [1, 3]]


def texts(lists: Iterable[Any]) -> list[list[str]]:
    """Spells categories as the library does."""
    return [["" if cell is None else str(cell).removesuffix(".0") for cell in cells(listed)] for listed in lists]


def encoder_case(estimator: Any, name: str, frames: Frames, params: Fields, attributes: list[str], **options: Any) -> Fields:
    given = dict(params)
    if "categories" in given:  # JSON has null where scikit-learn has NaN
        given["categories"] = [[np.nan if c is None else c for c in listed] for listed in given["categories"]]
    if estimator is TargetEncoder:  # no shuffle of NumPy's can be repeated in Go
        folds = (
            KFold if np.asarray(options["y"]).dtype.kind == "f" or params.get("target_type") == "continuous" else StratifiedKFold
        )
        given["cv"] = folds(given.get("cv", 5))
    encoder = estimator(**given)
    found = case(name, encoder, params, *frames, **options)
    if "error" in found:
        return found
    for key in ("fit_transform", "transform"):
        for column in found[key]:
            column["name"] = column["name"].removesuffix(".0")
    found["attributes"] = {key: cells(getattr(encoder, key + "_")) for key in attributes}
    found["attributes"]["categories"] = texts(encoder.categories_)
    if {"min_frequency", "max_categories"} & params.keys():
        found["attributes"]["infrequent_categories"] = texts(rare for rare in encoder.infrequent_categories_ if rare is not None)
    if hasattr(encoder, "inverse_transform"):
        found["attributes"]["inverse"] = texts(encoder.inverse_transform(encoder.transform(frames[1])))
    return found


def cases(estimator: Any, error: bool = False, **named: tuple[Frames, Fields]) -> list[Fields]:
    return [encoder_case(estimator, name, frames, params, [], error=error) for name, (frames, params) in named.items()]


IGNORE, INFREQUENT = {"handle_unknown": "ignore"}, {"handle_unknown": "infrequent_if_exist"}
write(
    "one_hot_encoder.json",
    cases(
        OneHotEncoder,
        default=(SEEN, {}),
        ignore=(UNSEEN, IGNORE),
        newly_missing=(NEWLY_MISSING, IGNORE),
        first=(UNSEEN, {"drop": "first"} | IGNORE),
        first_of_one=(TIES, {"drop": "first"}),
        if_binary=((FULL, FULL[:4]), {"drop": "if_binary"}),
        binary_once_grouped=(UNSEEN, {"drop": "if_binary", "max_categories": 2} | INFREQUENT),
        min_count=(UNSEEN, {"min_frequency": 4} | INFREQUENT),
        min_share=(UNSEEN, {"min_frequency": 0.2} | IGNORE),
        both_limits=(UNSEEN, {"min_frequency": 3, "max_categories": 3, "drop": "first"} | INFREQUENT),
        none_rare=(UNSEEN, INFREQUENT),
        all_rare=(UNSEEN, {"max_categories": 1} | INFREQUENT),
        ties=(TIES, {"max_categories": 3}),
        limit_just_met=(TIES, {"max_categories": 5}),
        listed=(SEEN, {"categories": LISTED}),
        listed_and_rare=(UNSEEN, {"categories": LISTED, "min_frequency": 2} | INFREQUENT),
        short_list=(UNSEEN, {"categories": SHORT} | IGNORE),
    )
    + cases(
        OneHotEncoder,
        error=True,
        unseen=(UNSEEN, {}),
        unseen_missing=(NEWLY_MISSING, {}),
        unlisted=(SEEN, {"categories": SHORT}),
        too_few_lists=(SEEN, {"categories": LISTED[:2]}),
        listed_twice=(TIES, {"categories": [list("abcdea"), ["x"]]}),
        missing_first=(TIES, {"categories": [[None, *"abcde"], ["x"]]}),
    ),
)

USE = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
write(
    "ordinal_encoder.json",
    cases(
        OrdinalEncoder,
        default=(SEEN, {}),
        unknown=(UNSEEN, USE),
        newly_missing=(NEWLY_MISSING, USE | {"encoded_missing_value": -2}),
        missing_value=(UNSEEN, USE | {"encoded_missing_value": -2}),
        listed=(SEEN, {"categories": LISTED}),
        short_list=(UNSEEN, USE | {"categories": SHORT}),
        ties=(TIES, {"max_categories": 3}),
        rare=((FULL, UNSEEN[1]), USE | {"min_frequency": 3}),
        rare_and_missing=((TRAIN, TRAIN.dropna().query("city == 'Oslo' and children == 3")), {"min_frequency": 4}),
    )
    + cases(
        OrdinalEncoder,
        error=True,
        unseen=(UNSEEN, {}),
        unseen_missing=(NEWLY_MISSING, {}),
        unknown_value_taken=(SEEN, USE | {"unknown_value": 1}),
        missing_value_taken=(SEEN, {"encoded_missing_value": 1}),
    ),
)

RANDOM = np.random.default_rng(4)
NUMBERS, TWO, THREE = RANDOM.normal(50, 20, len(TRAIN)), RANDOM.choice([7, -2], len(TRAIN)), RANDOM.choice([5, 0, 30], len(TRAIN))
TARGETS: dict[str, tuple[Any, Fields]] = {
    "continuous": (NUMBERS, {}),
    "negative": (-NUMBERS - 1000, {"cv": 3}),
    "smooth": (NUMBERS - 50, {"smooth": 2.5}),
    "no_smoothing": (NUMBERS, {"smooth": 0, "cv": 2}),
    "constant": (np.full(len(TRAIN), 2.5), {}),
    "binary": (TWO, {}),
    "one_class": (np.full(len(TRAIN), 3), {}),
    "multiclass": (THREE, {}),
    "multiclass_smooth": (THREE, {"smooth": 4, "cv": 4}),
    "integers_as_numbers": (THREE, {"target_type": "continuous"}),
    "listed": (TWO, {"categories": LISTED}),
}
write(
    "target_encoder.json",
    [
        encoder_case(TargetEncoder, name, UNSEEN, params, ["encodings", "target_mean"], y=y)
        for name, (y, params) in TARGETS.items()
    ],
)


def label_case(name: str, encoder: Any, params: Fields, train: list[Any], test: list[Any], error: bool = False) -> Fields:
    """Runs an encoder of labels, whose results have no names in scikit-learn."""
    found: Fields = {
        "name": name,
        "params": params,
        "X": columns(pd.DataFrame({"y": train})),
        "X_test": columns(pd.DataFrame({"y": test})),
    }
    try:
        results = {"fit_transform": encoder.fit_transform(train), "transform": encoder.transform(test)}
    except ValueError:
        assert error, f"scikit-learn refuses {name}"
        return found | {"error": True}
    assert not error, f"scikit-learn accepts {name}"
    for key, result in results.items():
        names = ["y"] if result.ndim == 1 else [f"y_{c}" for c in encoder.classes_[-result.shape[1] :]]
        found[key] = columns(pd.DataFrame(result, columns=names))
    inverse = encoder.inverse_transform(results["transform"])
    return found | {"attributes": {"classes": [str(c) for c in encoder.classes_], "inverse": [str(c) for c in inverse]}}


PETS, LEVELS = ["dog", "cat", "Émeu", "dog", "Yak"], {"neg_label": -1, "pos_label": 3}
write(
    "label_encoder.json",
    [
        label_case("text", LabelEncoder(), {}, PETS, PETS[:0:-1]),
        label_case("integers", LabelEncoder(), {}, [10, 9, -3, 10], [9, 10]),
        label_case("unseen", LabelEncoder(), {}, PETS, ["cow"], error=True),
    ],
)
write(
    "label_binarizer.json",
    [
        label_case("text", LabelBinarizer(), {}, PETS, ["cat", "cow", "Yak"]),
        label_case("integers", LabelBinarizer(), {}, [10, 9, -3, 10], [9, 4]),
        label_case("two", LabelBinarizer(), {}, ["yes", "no", "no"], ["no", "yes"]),
        label_case("one", LabelBinarizer(), {}, ["yes", "yes"], ["yes"]),
        label_case("levels", LabelBinarizer(**LEVELS), LEVELS, PETS, ["cat", "cow"]),
        label_case("two_levels", LabelBinarizer(**LEVELS), LEVELS, ["yes", "no"], ["no", "yes"]),
        label_case("levels_crossed", LabelBinarizer(neg_label=1), {"neg_label": 1}, PETS, PETS, error=True),
    ],
)


def vectorizer(most: int) -> ColumnTransformer:
    """Returns what a TableVectorizer does to a mixed table that has gaps in every column, and no target."""
    steps: list[tuple[str, Any, list[str]]] = []
    for name in ("height", "income", "children"):
        steps += [(name, make_pipeline(StandardScaler(), SimpleImputer()), [name]), (name + " gaps", MissingIndicator(), [name])]
    # scikit-learn groups a category even where it has exactly max_categories.
    steps += [("city", OneHotEncoder(max_categories=most, **INFREQUENT), ["city"]), ("plan", OneHotEncoder(**IGNORE), ["plan"])]
    return ColumnTransformer(steps, verbose_feature_names_out=False)


WHOLE = mixed(1, 23), mixed(2, 6, gaps=0.3).replace("Lima", "Pune")
write("table_vectorizer.json", [case(f"at_most_{most}", vectorizer(most), {"max_categories": most}, *WHOLE) for most in (3, 40)])
