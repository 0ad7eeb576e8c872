package conformance

import (
	"math"
	"reflect"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// answers is the rows that each query returned.
type answers map[string][][]float64

// tryAsk puts every query to a model. One that has none answers with its clusters or embedding of the training rows.
func (s *suite) tryAsk(model reflect.Value, train, test sample) (answers, error) {
	found := answers{}
	for _, name := range s.queries() {
		result, err := apply(s.ctx, model, name, test)
		if err != nil {
			return nil, err
		}
		found[name] = s.rowsOf(result.Interface())
	}
	if embedded, ok := model.Interface().(interface{ Embedding() *data.Matrix }); ok && len(found) == 0 {
		return answers{"Embedding": byID(s.rowsOf(embedded.Embedding()), train)}, nil
	}
	if len(found) == 0 {
		return clustersOf(model, train), nil
	}
	return found, nil
}

func (s *suite) ask(model reflect.Value, train, test sample) answers {
	s.Helper()
	found, err := s.tryAsk(model, train, test)
	require.NoError(s, err)
	return found
}

// byID lists a result for the training rows in a form that does not depend on their order.
func byID(results [][]float64, train sample) [][]float64 {
	rows := make([][]float64, slices.Max(train.ids)+1)
	for row, result := range results {
		rows[train.ids[row]] = result
	}
	return rows
}

func clustersOf(model reflect.Value, train sample) answers {
	labels, _ := call(model, "Labels")
	return answers{"Labels": partition(labels.Interface().([]int), train)}
}

// partition returns each row's cluster in a form that does not depend on the order of the rows: a cluster is named
// by the least id in it, and rows are listed by id. A row of zero weight is left empty.
func partition(labels []int, train sample) [][]float64 {
	least := map[int]int{-1: -1}
	counts := func(row int) bool { return train.weights == nil || train.weights[row] > 0 }
	for row, label := range labels {
		if id, named := least[label]; counts(row) && (!named || train.ids[row] < id) {
			least[label] = train.ids[row]
		}
	}
	rows := make([][]float64, slices.Max(train.ids)+1)
	for row, label := range labels {
		if counts(row) {
			rows[train.ids[row]] = []float64{float64(least[label])}
		}
	}
	return rows
}

// rowsOf reads a result, and closes it.
func (s *suite) rowsOf(result any) (rows [][]float64) {
	switch r := result.(type) {
	case float64:
		return [][]float64{{r}}
	case float32:
		return [][]float64{{float64(r)}}
	case int:
		return [][]float64{{float64(r)}}
	case mat.Matrix:
		n, _ := r.Dims()
		for i := range n {
			rows = append(rows, mat.Row(nil, i, r))
		}
		if m, ok := r.(*data.Matrix); ok {
			assert.NoError(s, m.Close())
		}
	case interface {
		Len() int
		Row(int) ([]int, []float64)
	}:
		for i := range r.Len() {
			_, distances := r.Row(i)
			rows = append(rows, distances)
		}
	default:
		for _, element := range reflect.ValueOf(result).Seq2() {
			rows = append(rows, s.rowsOf(element.Interface())...)
		}
	}
	return rows
}

// agree compares each query's answers, within a fraction of the greatest of them. NaN agrees with nothing, but for a
// missing value that a scaler keeps.
func (s *suite) agree(what string, tolerance float64, got, want answers) {
	s.Helper()
	for name, rows := range want {
		values, found, greatest := slices.Concat(rows...), slices.Concat(got[name]...), 0.0
		if s.keepsMissing() {
			var wantMissing, gotMissing []int
			values, wantMissing = present(values)
			found, gotMissing = present(found)
			require.Equal(s, wantMissing, gotMissing, "%s: the missing values of %s", what, name)
		}
		for _, v := range values {
			greatest = max(greatest, math.Abs(v))
		}
		require.NotEmpty(s, rows, "%s: %s", what, name)
		require.False(s, math.IsInf(greatest, 0), "%s: %s gave an infinity", what, name)
		approx.Slices(s, values, found, approx.Tolerance{Abs: tolerance * greatest}, "%s: %s", what, name)
	}
}
