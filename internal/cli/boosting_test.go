package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/estimators"
)

// writeDeliveries writes a table whose target needs its category, its date and its missing values.
func writeDeliveries(t *testing.T) {
	workspace(t)
	var text strings.Builder
	text.WriteString("city,zip,ordered,weight,late\n")
	for i := range 400 {
		city, day, weight := i%3, 1+i*11%28, fmt.Sprint(i%17)
		if i%7 == 0 {
			weight = ""
		}
		fmt.Fprintf(&text, "%s,%d,2024-02-%02d,%s,%v\n", []string{"Lima", "Oslo", "Pune"}[city], 100+i%5, day, weight, city == 1 && day > 14 || weight == "")
	}
	writeText(t, "deliveries.csv", text.String())
}

func TestBoostingFitsATableWithNoOtherStep(t *testing.T) {
	writeDeliveries(t)
	const flags = " deliveries.csv --target late --backend cpu"
	succeed(t, "fit HistGradientBoostingClassifier --out m --set max_iter=40"+flags)
	assert.JSONEq(t, `{"accuracy": 1}`, succeed(t, "score m --metric accuracy --json"+flags))
	expectText(t, succeed(t, "cv HistGradientBoostingClassifier --set max_iter=40 --folds 2 --metric roc_auc"+flags), "roc_auc")
}

func TestTheSummaryOfTreesHasTheirScoreOnOtherRows(t *testing.T) {
	writeDeliveries(t)
	const flags = " deliveries.csv --out m --backend cpu --target "
	expectText(t, succeed(t, "fit HistGradientBoostingClassifier --set max_iter=3 --set early_stopping=true"+flags+"late"), "iterations 3", "on the held-out rows")
	assert.NotContains(t, succeed(t, "fit HistGradientBoostingClassifier --set max_iter=3"+flags+"late"), "held-out")
	expectText(t, succeed(t, "inspect m"), "iterations 3", "early_stopping auto")

	expectText(t, succeed(t, "fit RandomForestClassifier --set oob_score=true --set max_features=1.0"+flags+"late"), "out of bag accuracy 1.0000")
	expectText(t, succeed(t, "fit RandomForestRegressor --set oob_score=true --set n_estimators=10"+flags+"zip"), "out of bag r2")
	assert.NotContains(t, succeed(t, "fit RandomForestClassifier --set n_estimators=2"+flags+"late"), "out of bag")
}

func TestBoostingTakesScikitLearnsSpellings(t *testing.T) {
	writeDeliveries(t)
	type settings = ensemble.HistGradientBoostingClassifier
	for assignment, holds := range map[string]func(s settings) bool{
		`max_leaf_nodes=None`:                           func(s settings) bool { return s.MaxLeafNodes == -1 },
		`early_stopping=True`:                           func(s settings) bool { return *s.EarlyStopping },
		`early_stopping=auto`:                           func(s settings) bool { return s.EarlyStopping == nil },
		`validation_fraction=None`:                      func(s settings) bool { return *s.ValidationFraction == 0 },
		`categorical_features=[1]`:                      func(s settings) bool { return s.CategoricalFeatures[0] == 1 },
		`categorical_features=["zip"]`:                  func(s settings) bool { return s.CategoricalByName[0] == "zip" },
		`categorical_features=[false,true,false,false]`: func(s settings) bool { return s.CategoricalFeatures[0] == 1 },
		`monotonic_cst=[0,0,1,-1]`:                      func(s settings) bool { return s.MonotonicCst[3] == -1 },
		`monotonic_cst={"ordered":1}`:                   func(s settings) bool { return s.MonotonicByName["ordered"] == 1 },
		`interaction_cst=pairwise`:                      func(s settings) bool { return s.MaxInteractions == 2 },
		`interaction_cst=[[0,2]]`:                       func(s settings) bool { return s.InteractionCst[0][1] == 2 },
		`class_weight=balanced`:                         func(s settings) bool { return s.Balanced },
	} {
		succeed(t, "fit HistGradientBoostingClassifier deliveries.csv --target late --backend cpu --out m --set max_iter=1 --set "+assignment)
		model, err := estimators.Load[*ensemble.HistGradientBoostingClassifierModel]("m")
		require.NoError(t, err)
		assert.True(t, holds(model.Settings()), assignment)
	}
}

// The bounds are scikit-learn's worst over four seeds on the same split, with a TargetEncoder for the tail numbers of flights.
func TestBoostingScoresAsScikitLearnOnRealTables(t *testing.T) {
	for _, c := range []struct {
		file, kind, target, metric string
		worst                      float64
	}{
		{"adult.csv.gz", "Classifier", "income", "roc_auc", 0.9236},
		{"flights.csv.gz", "Regressor", "arr_delay", "r2", 0.8907},
	} {
		t.Run(c.file, func(t *testing.T) {
			splitOutside(t, c.file)
			const flags, seeds = " --drop-missing --backend cpu", 4
			mean := 0.0
			for seed := range seeds {
				expectStatus(t, 0, fmt.Sprintf("fit HistGradientBoosting%s train.csv --out m --target %s --set random_state=%d%s", c.kind, c.target, seed, flags))
				stdout, _ := expectStatus(t, 0, "score m test.csv --json --metric "+c.metric+flags)
				var scores map[string]float64
				require.NoError(t, json.Unmarshal([]byte(stdout), &scores))
				mean += scores[c.metric] / seeds
			}
			assert.GreaterOrEqual(t, mean, c.worst)
		})
	}
}
