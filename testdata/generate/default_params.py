"""Writes testdata/cases/default_params.json from scikit-learn. Run it from the repository's root.

It holds, for each estimator that the command has too, the text that json.dumps makes of its default get_params().
"""

import json
from pathlib import Path

from sklearn.utils.discovery import all_estimators

LISTED = Path("api/command.txt").read_text()
REQUIRED: dict[str, dict[str, list[object]]] = {"ColumnTransformer": {"transformers": []}}
DUMPS = {
    name: json.dumps(estimator(**REQUIRED.get(name, {})).get_params(), default=str)
    for name, estimator in all_estimators()
    if f"estimator {name} " in LISTED
}
Path("testdata/cases/default_params.json").write_text(json.dumps(DUMPS, indent=0) + "\n")
