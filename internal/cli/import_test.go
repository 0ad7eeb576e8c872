package cli

import (
	"strings"
	"testing"
)

// lightGBMModel sends Lima and NA left, and splits the rest on "is member".
const lightGBMModel = `tree
version=v4
num_tree_per_iteration=1
max_feature_idx=1
objective=regression
feature_names=home_town is_member
feature_infos=-1:0:1:2 [0:1]

Tree=0
num_leaves=3
num_cat=1
split_feature=0 1
split_gain=3 1
threshold=0 0.5
decision_type=1 2
left_child=-1 -2
right_child=1 -3
leaf_value=1 2 3
leaf_count=10 20 10
internal_count=40 30
cat_boundaries=0 1
cat_threshold=6

end of trees

parameters:
end of parameters

pandas_categorical:[["Oslo", " Lima", "NA"]]
`

func TestImport(t *testing.T) {
	workspace(t)
	writeText(t, "trees.txt", lightGBMModel)
	writeText(t, "new.csv", "is member,id,home town\nTrue,1,Lima\nFalse,2,Oslo\nTrue,3,Oslo\nFalse,4,NA\nTrue,5,\n")
	expectText(t, succeed(t, "import trees.txt --out m"), "ImportedRegressor imported from LightGBM (format v4) objective regression iterations 1")
	expectClose(t, numbers(t, succeed(t, "predict m new.csv")), 1, 2, 3, 1, 3)
	expectText(t, succeed(t, "inspect m"), "imported from LightGBM", "home_town category (Oslo, Lima, NA)")
	expectClose(t, attribute(t, "m", "n_iter"), 1)

	writeText(t, "names.json", "\uFEFF"+`{"home town": ["Lima", "Oslo", 7]}`)
	succeed(t, "import trees.txt --category-names names.json --out renamed")
	writeText(t, "other.csv", "is member,home town\nTrue,Lima\nFalse,Oslo\nTrue,7\n")
	expectClose(t, numbers(t, succeed(t, "predict renamed other.csv")), 3, 1, 1)

	writeText(t, "none.json", "{}")
	_, warning := expectStatus(t, 0, "import trees.txt --category-names none.json --out coded")
	expectText(t, warning, "categories with no names", "home_town")
	expectClose(t, numbers(t, succeed(t, "predict coded points.npy")), 2, 3, 3, 3)

	writeText(t, "trees.txt", strings.Replace(lightGBMModel, "=regression", "=binary sigmoid:1", 1))
	succeed(t, "import trees.txt --out m")
	expectClose(t, numbers(t, succeed(t, "decision-function m new.csv")), 1, 2, 3, 1, 3)
	succeed(t, "import trees.txt --class-names stayed,left --out m")
	expectText(t, succeed(t, "predict m new.csv"), "left")
	refuse(t, exitUsage, "import trees.txt --class-names left --out m", "--class-names is")
}

func TestImportRefuses(t *testing.T) {
	workspace(t)
	writeText(t, "trees", lightGBMModel)
	writeText(t, "null.json", `{"home town": [null]}`)
	refuse(t, exitUsage, "import trees", "--out is missing")
	refuse(t, exitUsage, "import trees --out trees", "would overwrite FILE")
	refuse(t, exitUsage, "import trees --out m.json", "a format of its own")
	refuse(t, exitUsage, "import trees --out m --category-names trees", "must be a JSON object")
	refuse(t, exitUsage, "import trees --out m --category-names null.json", "is not text")
	writeText(t, "town.json", `{"town": ["Lima"]}`)
	refuse(t, exitFailure, "import trees --out m --category-names town.json", `--category-names lists "town"`)
	refuse(t, exitFailure, "import trees --out m --iterations 2", "--iterations is 2, and the model has only 1")
	refuse(t, exitFailure, "import points.npy --out m", "cannot import points.npy: it is not a model of XGBoost or LightGBM")
	refuse(t, exitFailure, "import . --out ../m", "cannot read .")
	refuse(t, exitFailure, "predict trees points.npy", "'gpuaccel import'")
	expectFileCount(t, 4)
}
