package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
)

func TestRepeatedAndEmptyNames(t *testing.T) {
	workspace(t)
	for _, header := range []string{"a,a,y", "a,A,y", "a,,y", "y.1,y.1,y"} {
		writeText(t, "d.csv", header+"\n1,0,2\n0,1,3\n1,1,5\n2,1,7\n")
		succeed(t, "fit LinearRegression d.csv --target y --out m")
		expectClose(t, numbers(t, succeed(t, "predict m d.csv")), 2, 3, 5, 7)
		expectText(t, succeed(t, "score m d.csv --metric r2"), "r2 1")
		succeed(t, "fit StandardScaler d.csv --result r.csv")
	}
}

func TestGoMatchesTheCommandsModelsByName(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", trees)
	x, err := data.FromColumns(data.Column("girth", []float64{5, 1}), data.Column("height", []float64{1, 9}))
	require.NoError(t, err)
	for _, steps := range []string{"LogisticRegression", "StandardScaler,PCA,LogisticRegression"} {
		succeed(t, "fit "+steps+" trees.csv --target kind --drop id --out m")
		m, err := estimators.Load[interface {
			estimators.Predictor[[]int]
			MarshalBinary() ([]byte, error)
			ClassNames() []string
			FeatureNamesIn() []string
		}]("m")
		require.NoError(t, err)
		assert.Equal(t, []string{"height", "girth"}, m.FeatureNamesIn(), steps)
		assert.Equal(t, []string{"ash, white", "oak"}, m.ClassNames(), steps)
		labels, err := m.Predict(t.Context(), x)
		require.NoError(t, err)
		assert.Equal(t, []int{1, 0}, labels, steps)

		require.NoError(t, estimators.Save("again", m))
		expectText(t, succeed(t, "score again trees.csv"), "accuracy 1")
	}
}

func TestTheCommandMatchesGosModelsByName(t *testing.T) {
	workspace(t)
	x, err := data.FromColumns(data.Column("height", []float64{1, 2, 8, 9}), data.Column("soil", []float64{5, 5, 1, 1}))
	require.NoError(t, err)
	y, names := []int{0, 0, 1, 1}, data.WithClassNames([]string{"oak", "ash"})
	halves := []estimators.Split{{Train: []int{0, 2}, Test: []int{1, 3}}, {Train: []int{1, 3}, Test: []int{0, 2}}}
	pipeline := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.LogisticRegression{})
	m, err := pipeline.Fit(t.Context(), x, y, names)
	require.NoError(t, err)
	calibrated, err := estimators.CalibratedClassifierCV{Estimator: estimators.Any(pipeline), Splits: halves}.Fit(t.Context(), x, y, names)
	require.NoError(t, err)
	writeText(t, "new.csv", "soil,kind,height\n1,ash,9\n5,oak,1\n")
	for _, saved := range []estimators.Model{m, calibrated} {
		require.NoError(t, estimators.Save("m", saved))
		expectOutput(t, "predict m new.csv", "ash\noak\n")
		expectText(t, succeed(t, "score m new.csv --target kind"), "accuracy 1")
		expectText(t, succeed(t, "inspect m"), "classes oak, ash", "feature_names_in height, soil")
	}
}

func TestAVectorMatchesItsElementsInCSV(t *testing.T) {
	workspace(t)
	table, err := dataio.NewTable(dataio.VectorColumn("v", readMatrix(t, "points.npy")))
	require.NoError(t, err)
	require.NoError(t, dataio.Write(t.Context(), "v.parquet", table))
	succeed(t, "fit KMeans v.parquet --set init=[[0,0],[0,9]] --out m")
	writeText(t, "v.csv", "v_1,note,v_0\n0,a,0\n8,b,8\n")
	expectOutput(t, "predict m v.csv", "0\n1\n")
}

func TestOnlyTheColumnsInUseAreRead(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", trees)
	succeed(t, fitTrees+"--out m")
	m, err := loadModel("m")
	require.NoError(t, err)
	names := []string{"id", "height", "girth", "kind", "note"}
	for want, c := range map[string]struct {
		flags inputFlags
		need  needs
	}{
		"height girth kind":         {inputFlags{dropped: []string{"ID,note,kind"}}, needs{sources: []string{"kind", "w.npy"}}},
		"id girth":                  {inputFlags{selected: []string{"girth"}}, needs{kept: []string{"id"}}},
		"height girth":              {need: needs{model: m}},
		"id height girth kind note": {inputFlags{selected: []string{"1"}}, needs{}},
	} {
		var read []string
		for j, chosen := 0, c.flags.wanted(c.need)(names); j < len(names); j++ {
			if chosen == nil || chosen[j] {
				read = append(read, names[j])
			}
		}
		assert.Equal(t, want, strings.Join(read, " "))
	}
}
