package dataio_test

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/arrowio"
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
)

// checkSample compares with write_samples in testdata/generate.py.
func checkSample(t *testing.T, table *dataio.Table) {
	t.Helper()
	want, classes := mat.NewDense(40, 5, nil), make([]int, 40)
	for i := range classes {
		v := float64(i)
		want.SetRow(i, []float64{v, v + 0.25, v + 0.5, v / 8, 3*v - 5})
		classes[i] = i % 3
	}
	features, err := table.Drop("species")
	require.NoError(t, err)
	assert.True(t, mat.Equal(matrixOf(t, features), want), "got %s", show(features, nil))
	labels, err := table.Labels("species")
	require.NoError(t, err)
	assert.Equal(t, dataio.Labels{Values: classes, Names: []string{"setosa", "versicolor", "édulis"}}, labels)
	if vectors, err := table.Select("embedding"); err == nil {
		assert.True(t, matrixOf(t, vectors).IsFloat32(), "float32 was widened")
	}
}

func TestReadsWhatPandasAndPyArrowWrote(t *testing.T) {
	for _, path := range testFiles(t, "tables/sample_*", "tables/flat_*") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := readTable(t, path)
			checkSample(t, table)
			for _, format := range []dataio.Format{dataio.Parquet, dataio.Arrow} {
				t.Run("rewritten as "+string(format), func(t *testing.T) {
					again := filepath.Join(t.TempDir(), "again")
					require.NoError(t, dataio.WriteAs(t.Context(), again, format, table))
					checkSample(t, readTable(t, again))
				})
			}
		})
	}
}

func TestEveryTypeOfColumn(t *testing.T) {
	for _, path := range testFiles(t, "tables/types.*") {
		table := readTable(t, path)
		assert.Len(t, table.Names(), 28, path)
		for j, name := range table.Names() {
			kind, detail, _ := strings.Cut(name, "_")
			bits, _ := strconv.Atoi(strings.TrimPrefix(detail, "uint"))
			want := map[string]string{
				"signed": "[-2 0 100]", "top": fmt.Sprint([]float64{0, 1, math.Ldexp(1, bits-1)}), "bool": "[1 0 1]", "pairs": "[0 1 2 3 4 5]",
				"fault": fmt.Sprintf("row 2, column %q: the list has", name), "other": "convert or drop the column",
			}[kind]
			if strings.HasPrefix(detail, "null") {
				want = fmt.Sprintf("row 2, column %q: a value is null", name)
			}
			assert.Contains(t, show(table.Select(name)), want, "%s, column %s", path, name)
			assert.Equal(t, kind == "other", table.Kinds()[j] == dataio.Other, "%s, column %s is of kind %s", path, name, table.Kinds()[j])
		}
		_, err := table.Labels("fault_null_text")
		assert.ErrorIs(t, err, data.ErrInvalidInput, "a null label in %s", path)
	}
}

func TestVectorsThatSpanPages(t *testing.T) {
	values := make([]float32, 3000*257)
	for i := range values {
		values[i] = float32(i)
	}
	x, err := data.FromSlice(3000, 257, values)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "x.parquet")
	require.NoError(t, dataio.Write(t.Context(), path, newTable(t, dataio.VectorColumn("v", x))))
	assert.True(t, mat.Equal(matrixOf(t, readTable(t, path)), x), "the vectors did not come back")
}

func TestOnlyLeavesLinkArrowParquetAndPlot(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	const module = "github.com/gpuaccel/gpuaccel/"
	leaves := []string{"dataio/arrowio", "dataio/parquetio", "plot", "cmd/", "internal/cli", "examples/", "benchmarks", "build/"}
	listing, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.Deps}}", module+"...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		name, deps, _ := strings.Cut(line, " ")
		if slices.ContainsFunc(leaves, func(leaf string) bool { return strings.HasPrefix(name, module+leaf) }) {
			continue
		}
		for _, heavy := range []string{"github.com/apache/arrow", "github.com/parquet-go", "gonum.org/v1/plot"} {
			assert.NotContains(t, deps, heavy, "the dependencies of %s", name)
		}
	}
}
