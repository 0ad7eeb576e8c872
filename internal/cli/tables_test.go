package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

const ordersHeader = "id,zip,city,day,amount,shop,late\n"

// orderLines is a table with every kind of column. An order is late if its zip is 007.
func orderLines(rows int) (lines []string) {
	for row := range rows {
		amount := fmt.Sprint(row*7%11, ".5")
		if row%9 == 4 {
			amount = "NA"
		}
		lines = append(lines, fmt.Sprintf("o%03d,%s,%s,%02d/03/2026,%s,main,%s\n", row, []string{"007", "A12", "B34"}[row%3],
			[]string{"Lima", "Oslo", "", "Rome"}[row*4/rows], 1+row%28, amount, []string{"yes", "no", "no"}[row%3]))
	}
	return lines
}

func writeOrders(t *testing.T) {
	workspace(t)
	writeText(t, "orders.csv", ordersHeader+strings.Join(orderLines(60), ""))
}

const fitOrders = "fit TableVectorizer,LogisticRegression orders.csv --target late --out m "

func TestATableIsFittedInOneCommand(t *testing.T) {
	writeOrders(t)
	expectText(t, succeed(t, fitOrders), "60 rows x 6 columns", "id left out: an identifier", "zip one-hot, 3 categories", "shop left out: a constant", "accuracy 1.0000")
	expectText(t, succeed(t, "inspect m"), "zip category (007, A12, B34)", "day time (dmy)", "id category, not used", "amount number", "classes no, yes")
	var d struct{ Schema []struct{ Name, Kind string } }
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "inspect m --json")), &d))
	assert.Len(t, d.Schema, 6)

	// Alone, this row would be a number, an ambiguous date and an empty column.
	want := succeed(t, "predict-proba m orders.csv")
	want = strings.SplitAfter(want, "\n")[30]
	for content, flags := range map[string]string{
		"amount,day,city,zip\n1.5,03/03/2026,,007\n":             "",
		"zip,city,day,amount,id\n007,,2026-03-03,1.5,12/13/14\n": "",
		"x,007,,03/03/2026,1.5,y\n":                              " --header false",
		"007,,03/03/2026,1.5\n":                                  " --header false",
		"z,c,d,a\n007,,03/03/2026,1.5\n":                         " --select z,c,d,a",
	} {
		writeText(t, "one.csv", content)
		expectOutput(t, "predict-proba m one.csv"+flags, want)
	}
	writeText(t, "new.csv", "zip,city,day,amount\n007,Paris,,\nZ99,,04/03/2026,2\n")
	stdout, stderr := expectStatus(t, 0, "predict-proba m new.csv")
	assert.Len(t, numbers(t, stdout), 4)
	expectText(t, stderr, `never saw, in zip (1 of 2 rows, such as "Z99"), city (1 of 2 rows, such as "Paris")`)
	writeText(t, "new.csv", "zip,city,day,amount\n007,Lima,04/03/2026,1\n007,Lima,04/03/2026,lots\n")
	refuse(t, exitFailure, "predict m new.csv", `new.csv: line 3, column "amount": "lots"`)
}

func TestATableIsFittedOnTheGPU(t *testing.T) {
	gputest.GPU(t)
	writeOrders(t)
	succeed(t, fitOrders+"--set max_categories=2 --set tol=1e-10 --backend cpu")
	want := numbers(t, succeed(t, "predict-proba m orders.csv --backend cpu"))
	expectText(t, succeed(t, fitOrders+"--set max_categories=2 --set tol=1e-10 --backend gpu"), "TableVectorizer ran on GPU", "target-encoded")
	expectClose(t, numbers(t, succeed(t, "predict-proba m orders.csv --backend gpu")), want...)
}

func TestTheErrorGivesThePipelineToUse(t *testing.T) {
	writeOrders(t)
	for line, parts := range map[string][]string{
		"LogisticRegression": {`line 2, column "id": it holds categories`, "give TableVectorizer,LogisticRegression as", "add --drop id,zip,city,day,shop"},
		"PCA,TableVectorizer,LogisticRegression --select day": {`column "day": it holds dates`, "give TableVectorizer,PCA,LogisticRegression as"},
		"StandardScaler,LogisticRegression --select amount":   {`orders.csv: line 6, column "amount": a value is missing`, "TableVectorizer,StandardScaler,LogisticRegression"},
	} {
		_, stderr := expectStatus(t, exitFailure, "fit "+line+" orders.csv --target late")
		expectText(t, stderr, parts...)
	}
}

func TestFlagsSayWhatCellsMean(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "zip,day,size\n02134,03/04/2026,1\n10001,04/04/2026,-999\n02134,05/04/2026,unknown\n10001,06/04/2026,3\n")
	refuse(t, exitFailure, "fit SimpleImputer d.csv --select day", "--time-format")
	refuse(t, exitFailure, "fit SimpleImputer d.csv --select size", `line 4, column "size": "unknown"`)
	refuse(t, exitUsage, "fit SimpleImputer d.csv --time-format soon", "DD/MM/YYYY")
	refuse(t, exitUsage, "fit SimpleImputer d.csv --categories zap", `did you mean "zip"?`)
	for format, day := range map[string]string{"DD/MM/YYYY": "2026-04-03", "day=%m/%d/%Y": "2026-03-04"} {
		succeed(t, "fit SimpleImputer d.csv --set strategy=most_frequent --missing -999,unknown --categories 0 --out m --time-format "+format)
		writeText(t, "new.csv", "zip,day,size\n00501,03/04/2026,-999\n,03/04/2026,unknown\n")
		expectOutput(t, "transform m new.csv", fmt.Sprintf("00501,%s,1\n02134,%[1]s,1\n", day))
	}
	refuse(t, exitFailure, "transform m new.csv --out o.npy", "zip")
}

func TestEncodersNameTheirOutputs(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "id,city,size\na,Lima,1\nb,Oslo,\nc,Lima,3\n")
	succeed(t, "fit OneHotEncoder d.csv --select city --keep id --result r.csv --out m")
	assert.Equal(t, "id,city_Lima,city_Oslo\na,1,0\nb,0,1\nc,1,0\n", readText(t, "r.csv"))
	expectOutput(t, "inverse-transform m r.csv", "Lima\nOslo\nLima\n")
	writeText(t, "new.csv", "city\nLima\nRome\n")
	refuse(t, exitFailure, "transform m new.csv", `new.csv: line 3, column "city": the category "Rome" was not seen in the fit; set handle_unknown`)

	succeed(t, "fit SimpleImputer,PolynomialFeatures,MaxAbsScaler d.csv --select size --result r.csv")
	expectText(t, readText(t, "r.csv"), `"1",size,size^2 1,0.333`)
	succeed(t, "fit MinMaxScaler d.csv --select size --keep id --result r.csv --out m")
	assert.Equal(t, "id,size\na,0\nb,\nc,1\n", readText(t, "r.csv"))
	expectOutput(t, "inverse-transform m r.csv", "1\n\n3\n")
}

func TestTargetsAreCrossFitted(t *testing.T) {
	writeOrders(t)
	table := tableIn(t, "orders.csv")
	y, err := table.Labels("late")
	require.NoError(t, err)
	table, err = table.Select("id", "city")
	require.NoError(t, err)
	x, err := table.MatrixWithSchema()
	require.NoError(t, err)
	_, want, err := estimators.TargetEncoder{}.FitTransform(t.Context(), x, data.WithTarget(y.Values))
	require.NoError(t, err)

	const input = " orders.csv --select id,city --target late --backend cpu --result r.npy"
	succeed(t, "fit TargetEncoder"+input)
	expectClose(t, reference.Elements(readMatrix(t, "r.npy")), reference.Elements(want)...)
	// An id gives its own row's class away, unless it is cross-fitted.
	assert.NotContains(t, succeed(t, "fit TargetEncoder,LogisticRegression"+strings.TrimSuffix(input, "npy")+"csv"), "1.0000")
	succeed(t, "fit TargetEncoder,StandardScaler --set with_mean=false --set with_std=false"+input)
	expectClose(t, reference.Elements(readMatrix(t, "r.npy")), reference.Elements(want)...)
	refuse(t, exitUsage, "fit TargetEncoder orders.csv --select city", "needs --target")
}

func TestWeightsPassAStepThatTakesNone(t *testing.T) {
	workspace(t)
	writeText(t, "d.csv", "x,w,y\n1,1,2\n,1,4\n3,1,6\n2,0,99\n")
	succeed(t, "fit SimpleImputer,LinearRegression d.csv --target y --weights w --out m")
	expectClose(t, attribute(t, "m", "linearregression__coef"), 2)
	refuse(t, exitFailure, "fit SimpleImputer d.csv --weights w", "leave out --weights")
}

func TestRanksShareTheirCategories(t *testing.T) {
	l := mpitest.Launchers(t)[0]
	writeOrders(t)
	lines := orderLines(60)
	for rank, part := range [][]string{lines[:0], lines[30:45], lines[:30], lines[45:]} { // the second has no city
		writeText(t, fmt.Sprintf("part-%d.csv", rank), ordersHeader+strings.Join(part, ""))
	}
	const fit = "fit TableVectorizer,LogisticRegression --target late --time-format dmy --set tol=1e-10 --backend cpu "
	succeedOnRanks(t, l, 4, fit+"part-{rank}.csv --out together")
	succeed(t, fit+"orders.csv --out alone")
	expectClose(t, numbers(t, succeed(t, "predict-proba together orders.csv")), numbers(t, succeed(t, "predict-proba alone orders.csv"))...)

	// Cross-fitting takes the rows in the order of the ranks.
	writeText(t, "orders.csv", ordersHeader+strings.Join(slices.Concat(lines[30:45], lines[:30], lines[45:]), ""))
	const regress = "fit TableVectorizer,Ridge --target amount --drop-missing --set max_categories=2 --time-format dmy --backend cpu "
	expectText(t, succeedOnRanks(t, l, 4, regress+"part-{rank}.csv --out together"), "target-encoded")
	expectStatus(t, 0, regress+"orders.csv --out alone")
	expectClose(t, numbers(t, succeed(t, "predict together orders.csv")), numbers(t, succeed(t, "predict alone orders.csv"))...)
}
