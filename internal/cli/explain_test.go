package cli

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

// writePayments writes 100 rows, of which the first two are far from the rest.
func writePayments(t *testing.T) {
	text := "id,amount,shop,fraud\np0,900,toys,yes\np1,-700,,yes\n"
	for row := 2; row < 100; row++ {
		text += fmt.Sprintf("p%d,%.2f,%s,no\n", row, 20+10*math.Sin(float64(row)), []string{"food", "fuel"}[row%2])
	}
	writeText(t, "payments.csv", text)
}

func TestOutliersAreFittedPredictedAndScored(t *testing.T) {
	workspace(t)
	writePayments(t)
	for _, steps := range []string{"IsolationForest", "TableVectorizer,IsolationForest"} {
		stdout, _ := expectStatus(t, 0, "fit "+steps+" payments.csv --drop fraud --keep id --set contamination=0.02 --out m --result r.csv")
		expectText(t, stdout, "outlier_share 0.0200")
		assert.Regexp(t, `^id,predicted,score,decision\np0,-1,-0\.[6-9]\d+,-0\.\d+\np1,-1,.*\np2,1,`, readText(t, "r.csv"))
		succeed(t, "predict m payments.csv --keep id --out p.csv")
		assert.Equal(t, readText(t, "r.csv"), readText(t, "p.csv"))
		for row, decision := range numbers(t, succeed(t, "decision-function m payments.csv")) {
			assert.Equal(t, row < 2, decision < 0)
		}
		assert.JSONEq(t, `{"outlier_share":0.02,"roc_auc":1,"average_precision":1}`, succeed(t, "score m payments.csv --target fraud --json"))
		refuse(t, 1, "score m payments.csv --target id --metric roc_auc", "two classes")
	}
}

func TestOneIsACountAndOnePointZeroIsAll(t *testing.T) {
	workspace(t)
	writePayments(t)
	for given, want := range map[string]float64{"1": 1, "1.0": 100, "1.": 100, "1e0": 100, "0.5": 50, "7": 7, "auto": 100} {
		expectStatus(t, 0, "fit IsolationForest payments.csv --out m --set n_estimators=1 --set max_samples="+given)
		assert.Equal(t, []float64{want}, attribute(t, "m", "max_samples"), given)
	}
}

func TestContributionsAndImportancesHaveTheColumnsNames(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 60)
	const fit = " groups.csv --select a,b,c --out m --set max_iter=3 --set min_samples_leaf=2 --target "
	for _, steps := range []string{"", "StandardScaler,"} {
		expectStatus(t, 0, "fit "+steps+"HistGradientBoostingRegressor"+fit+"y")
		succeed(t, "predict m groups.csv --contributions --keep id --out c.csv")
		assert.Equal(t, []string{"id", "predicted_y", "contribution_a", "contribution_b", "contribution_c", "bias"}, tableIn(t, "c.csv").Names())
		for line := range strings.Lines(succeed(t, "predict m groups.csv --contributions")) {
			values := numbers(t, line)
			require.Len(t, values, 5)
			expectClose(t, values[:1], floats.Sum(values[1:]))
		}
		assert.Regexp(t, `feature_importances\n +a +0\.[5-9]\d{3}\n +[bc] +0\.\d{4}\n +[bc] +0\.\d{4}\n`, succeed(t, "inspect m"))
	}

	expectStatus(t, 0, "fit HistGradientBoostingClassifier"+fit+"kind")
	succeed(t, "predict m groups.csv --contributions --out c.csv")
	expectText(t, readText(t, "c.csv"), "predicted_kind,contribution_ash_a,contribution_ash_b,contribution_ash_c,bias_ash,contribution_elm_a,")
	succeed(t, "predict m groups.csv --contributions --out c.npy")
	_, cols := readMatrix(t, "c.npy").Dims()
	assert.Equal(t, 12, cols)

	expectStatus(t, 0, "fit Ridge groups.csv --select a,b,c --target y --out m")
	refuse(t, exitUsage, "predict m groups.csv --contributions", "for models of trees")
}
