"""Adds the models that this folder lacks, with scikit-learn's answers. Install python/ first. A stored model never changes."""

import json
import pathlib

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC

import gpuaccel

random = np.random.default_rng(0)
X = pd.DataFrame({"soil": random.choice(["clay", "loam", "sand"], 40), "height": random.normal(size=40).round(2)})
X["light"] = pd.Series(random.choice(np.array(["shade", "sun", None]), 40), dtype=object)
y = X["height"] + (X["soil"] == "sand") + X["light"].isna()
kinds = np.array(["ash", "elm", "oak"])[np.digitize(y, [0, 1])]
columns = make_column_transformer(
    (OneHotEncoder(drop=["loam"]), ["soil"]), (OrdinalEncoder(), ["light"]), remainder="passthrough"
)
boosting = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3, categorical_features=["soil", "light"])

for name, model, target in [
    ("SVC", make_pipeline(columns, SVC(probability=True, random_state=0)), kinds),
    ("BinarySVC", make_pipeline(columns, SVC(probability=True, random_state=0)), y > 0.5),
    ("RidgeCV", make_pipeline(columns, RidgeCV()), y),
    ("HistGradientBoosting", boosting, kinds),
]:
    path = pathlib.Path(__file__).with_name(name + ".model")
    if not path.exists():
        gpuaccel.save(model.fit(X, target), path)
        answers = model.predict_proba(X[:8]) if hasattr(model, "predict_proba") else model.predict(X[:8])
        case = {"records": X[:8].to_dict("records"), "answers": answers.ravel().tolist()}
        path.with_suffix(".json").write_text(json.dumps(case) + "\n")
