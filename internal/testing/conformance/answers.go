package conformance

import (
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// answers is the rows that each query returned.
type answers map[string][][]float64

// ask puts every query to a model. One that has none answers with its clusters of the training rows.
func (s *suite) ask(model reflect.Value, train, test sample) answers {
	s.Helper()
	found := answers{}
	for _, name := range s.queries() {
		result, err := apply(s.ctx, model, name, test)
		if err != nil {
			s.Fatal(err)
		}
		found[name] = s.rowsOf(result.Interface())
	}
	if len(found) == 0 {
		return clustersOf(model, train)
	}
	return found
}

func clustersOf(model reflect.Value, train sample) answers {
	labels, _ := call(model, "Labels")
	return answers{"Labels": partition(labels.Interface().([]int), train)}
}

// partition names each cluster by its least row, and lists the rows of some weight in their first order.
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
		if m, ok := r.(*data.Matrix); ok && m.Close() != nil {
			s.Error("a result could not be closed")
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

// agree compares answers within a fraction of the greatest of each. NaN agrees with nothing.
func (s *suite) agree(what string, tolerance float64, got, want answers) {
	s.Helper()
	for name, rows := range want {
		g, w, greatest := slices.Concat(got[name]...), slices.Concat(rows...), 0.0
		for _, v := range w {
			greatest = max(greatest, math.Abs(v))
		}
		if len(g) != len(w) || len(rows) == 0 {
			s.Errorf("%s: %s gave %d values, want %d", what, name, len(g), len(w))
			continue
		}
		for i := range w {
			if !(math.Abs(g[i]-w[i]) <= tolerance*greatest) {
				s.Errorf("%s: value %d of %s is %v, want %v", what, i, name, g[i], w[i])
				break
			}
		}
	}
}
