package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAColumnTransformerIsGivenAsJSON(t *testing.T) {
	workspace(t)
	writeText(t, "pets.csv", "id,kg,coat,legs,kind\na,2,red,4,cat\nb,NA,black,4,cat\nc,30,black,3,dog\nd,4,,4,cat\ne,34,red,4,dog\n")
	writeText(t, "p.json", `{"transformers": [
		{"name": "num", "transformer": "SimpleImputer,MaxAbsScaler,MinMaxScaler", "params": {"strategy": "median", "feature_range": [0, 32]}, "columns": ["kg"]},
		["gone", "drop", ["id"]],
		["cat", "OneHotEncoder", ["coat"]]
	], "remainder": "passthrough"}`)
	const header = "num__kg,cat__coat_black,cat__coat_red,cat__coat_nan,remainder__legs 0,0,1,0,4 "
	expectStatus(t, 0, "fit ColumnTransformer pets.csv --drop kind --params p.json --out m --result r.csv --backend cpu")
	expectText(t, readText(t, "r.csv"), header)
	writeText(t, "new.csv", "legs,coat,kg\n2,red,\n")
	expectClose(t, numbers(t, succeed(t, "transform m new.csv --backend cpu")), 15, 0, 1, 0, 2)

	const fit = "fit ColumnTransformer,LogisticRegression pets.csv --target kind --params p.json --out m --backend cpu"
	expectStatus(t, 0, fit)
	assert.Equal(t, "cat\ncat\ndog\ncat\ndog\n", succeed(t, "predict m pets.csv --backend cpu"))
	expectText(t, succeed(t, "inspect m"), "SimpleImputer,MaxAbsScaler,MinMaxScaler of kg", "num__simpleimputer__statistics")
	shown := succeed(t, "inspect m --json")
	var d struct{ Params json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(shown), &d))
	writeText(t, "p.json", string(d.Params))
	expectStatus(t, 0, fit)
	assert.Equal(t, shown, succeed(t, "inspect m --json"), "with its own parameters")

	for setting, cause := range map[string]string{
		`transformers=[["a","Ridge",["kg"]]]`:                       `step "a": Ridge has no transform`,
		`transformers=[["a","OneHot",["kg"]]]`:                      `step "a": unknown estimator "OneHot"`,
		`transformers=[{"name":"a","transformer":"PCA","cols":[]}]`: "must be a list of steps",
		`remainder={"transformer":"PCA","params":{"whitn":true}}`:   `did you mean "whiten"`,
		`remainder=3`: `must be "drop", "passthrough"`,
	} {
		refuse(t, exitUsage, "fit ColumnTransformer pets.csv --set "+setting, cause)
	}
	refuse(t, exitFailure, `fit ColumnTransformer pets.csv --set transformers=[["a","PCA",["kilos"]]]`, `step "a" lists it`)
}
