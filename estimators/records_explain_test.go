package estimators_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func ExampleRecordModel_Explain() {
	type sample struct {
		Host      string          `json:"host"`
		LatencyMS sql.NullFloat64 `json:"latency_ms"`
		Requests  int             `json:"requests"`
	}
	var history []sample
	for i := range 200 {
		latency := sql.NullFloat64{Float64: 20 + 10*math.Sin(float64(i)), Valid: i%50 != 0}
		history = append(history, sample{[]string{"web-1", "web-2"}[i%2], latency, 400 + i*37%200})
	}
	ctx := context.Background()
	table, err := dataio.FromRecords(history)
	if err != nil {
		log.Fatal(err)
	}
	X, err := table.MatrixWithSchema()
	if err != nil {
		log.Fatal(err)
	}
	model, err := estimators.IsolationForest{}.Fit(ctx, X)
	if err != nil {
		log.Fatal(err)
	}
	records, err := estimators.NewRecordModel(model)
	if err != nil {
		log.Fatal(err)
	}
	why, err := records.Explain(ctx, sample{"web-1", sql.NullFloat64{Float64: 21, Valid: true}, 9000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(why[0].Contributions[0].Name)
	// Output: requests
}

// inOrder returns explanations as a row of Contributions, given the name of each field.
func inOrder(t *testing.T, all []estimators.Explanation, names []string) (row []float64, classes []string) {
	for _, e := range all {
		require.Len(t, e.Contributions, len(names))
		values := make([]float64, len(names))
		for i, c := range e.Contributions {
			require.Contains(t, names, c.Name)
			values[slices.Index(names, c.Name)] = c.Value
			assert.GreaterOrEqual(t, math.Abs(e.Contributions[max(i-1, 0)].Value), math.Abs(c.Value))
		}
		row, classes = append(append(row, values...), e.Bias), append(classes, e.ClassName)
	}
	return row, classes
}

func TestARecordIsExplainedAsItsRowIs(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, two := people(t, 60)
	three := slices.Clone(two)
	copy(three, slices.Repeat([]int{2}, 15))
	boosting, names := estimators.HistGradientBoostingClassifier{MaxIter: 3, MinSamplesLeaf: 3}, []string{"no", "yes", "maybe"}
	for _, c := range []struct {
		labels  []int
		classes []string
	}{{two, names[1:2]}, {three, names}} {
		model := fitSupervised(ctx, t, boosting, x, c.labels, estimators.WithClassNames(names))
		got, classes := inOrder(t, must(must(estimators.NewRecordModel(model))(t).Explain(ctx, records[3]))(t), model.FeatureNamesIn())
		assert.Equal(t, must(model.Contributions(ctx, x))(t).RawRowView(3), got)
		assert.Equal(t, c.classes, classes)
	}

	pipeline := fitSupervised(ctx, t, estimators.PipeSupervised(estimators.Pipe(estimators.TableVectorizer{}, estimators.PCA{NComponents: 2}), boosting), x, two)
	got, _ := inOrder(t, must(must(estimators.NewRecordModel(pipeline))(t).Explain(ctx, records[3]))(t), []string{"pca0", "pca1"})
	assert.Equal(t, must(pipeline.Last().Contributions(ctx, transform(ctx, t, pipeline.First(), x)))(t).RawRowView(3), got)

	_, err := must(estimators.NewRecordModel(peopleClassifier(ctx, t, x, two)))(t).Explain(ctx, records[3])
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = (*estimators.RecordModel)(nil).Explain(ctx, records[3])
	assert.ErrorIs(t, err, data.ErrNotFitted)
}

// Documents have no row methods, so this is also the path of a matrix.
func TestAVectorOrADocumentHasOneContribution(t *testing.T) {
	type review struct {
		Taste [2]float64
		Body  string
	}
	var reviews []review
	var stars []float64
	for i := range 40 {
		reviews = append(reviews, review{[2]float64{float64(i % 5), float64(i % 3)}, []string{"very good", "very bad"}[i%2]})
		stars = append(stars, float64(i%5+i%3+i%2))
	}
	ctx, table := gputest.CPU(t), must(must(dataio.FromRecords(reviews))(t).WithCells(dataio.CellOptions{Text: []string{"Body"}}))(t)
	boosting := estimators.HistGradientBoostingRegressor{MaxIter: 3, MinSamplesLeaf: 2}
	for _, model := range []any{
		fitSupervised(ctx, t, boosting, must(must(table.Select("Taste"))(t).MatrixWithSchema())(t), stars),
		fitSupervised(ctx, t, estimators.PipeSupervised(estimators.TfidfVectorizer{}, boosting), must(must(table.Select("Body"))(t).MatrixWithSchema())(t), stars),
	} {
		byName := must(estimators.NewRecordModel(model))(t)
		e := must(byName.Explain(ctx, reviews[7]))(t)[0]
		require.Len(t, e.Contributions, 1)
		assert.NotZero(t, e.Contributions[0].Value)
		approx.Slices(t, must(byName.Predict(ctx, &reviews[7]))(t).Values, []float64{e.Bias + e.Contributions[0].Value}, approx.Tolerance{Abs: 1e-12})
	}
}
