package dataio_test

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	_ "github.com/gpuaccel/gpuaccel/dataio/arrowio"
	_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
)

func tableFiles(pattern string) []string {
	paths := must(filepath.Glob("testdata/tables/" + pattern))
	if len(paths) == 0 {
		panic("no file matches " + pattern)
	}
	return paths
}

// checkSample compares with write_samples in testdata/generate.py.
func checkSample(t *testing.T, table *dataio.Table) {
	t.Helper()
	want, classes := mat.NewDense(40, 5, nil), make([]int, 40)
	for i := range classes {
		v := float64(i)
		want.SetRow(i, []float64{v, v + 0.25, v + 0.5, v / 8, 3*v - 5})
		classes[i] = i % 3
	}
	if got, err := must(table.Drop("species")).Matrix(); err != nil || !mat.Equal(got, want) {
		t.Errorf("got %s", show(table.Drop("species")))
	}
	if got := must(table.Labels("species")); !slices.Equal(got.Values, classes) || !slices.Equal(got.Names, []string{"setosa", "versicolor", "édulis"}) {
		t.Errorf("got the labels %v", got)
	}
	if vectors, err := table.Select("embedding"); err == nil && !must(vectors.Matrix()).IsFloat32() {
		t.Error("float32 was widened")
	}
}

func TestReadsWhatPandasAndPyArrowWrote(t *testing.T) {
	for _, path := range slices.Concat(tableFiles("sample_*"), tableFiles("flat_*")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table, err := dataio.Read(t.Context(), path, options{})
			if err != nil {
				t.Fatal(err)
			}
			checkSample(t, table)
			for _, format := range []dataio.Format{dataio.Parquet, dataio.Arrow} {
				again := filepath.Join(t.TempDir(), "again")
				if err := dataio.WriteAs(t.Context(), again, format, table); err != nil {
					t.Fatal(err)
				}
				checkSample(t, must(dataio.Read(t.Context(), again, options{})))
			}
		})
	}
}

func TestEveryTypeOfColumn(t *testing.T) {
	for _, path := range tableFiles("types.*") {
		table := must(dataio.Read(t.Context(), path, options{}))
		if len(table.Names()) != 28 {
			t.Errorf("%s has the columns %v", path, table.Names())
		}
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
			if got := show(table.Select(name)); !strings.Contains(got, want) || (table.Kinds()[j] == dataio.Other) != (kind == "other") {
				t.Errorf("%s: got %s of kind %s, want %s", path, got, table.Kinds()[j], want)
			}
		}
		if _, err := table.Labels("fault_null_text"); !errors.Is(err, data.ErrInvalidInput) {
			t.Errorf("%s: a null label gave %v", path, err)
		}
	}
}

func TestVectorsThatSpanPages(t *testing.T) {
	values := make([]float32, 3000*257)
	for i := range values {
		values[i] = float32(i)
	}
	x, path := must(data.FromSlice(3000, 257, values)), filepath.Join(t.TempDir(), "x.parquet")
	if err := dataio.Write(t.Context(), path, must(dataio.NewTable(dataio.VectorColumn("v", x)))); err != nil {
		t.Fatal(err)
	}
	if !mat.Equal(must(must(dataio.Read(t.Context(), path, options{})).Matrix()), x) {
		t.Error("the vectors did not come back")
	}
}

func TestOnlyLeavesLinkArrowParquetAndPlot(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	const module = "github.com/gpuaccel/gpuaccel/"
	leaves := []string{"dataio/arrowio", "dataio/parquetio", "plot", "cmd/", "internal/cli", "examples/", "benchmarks", "build/"}
	for line := range strings.Lines(string(must(exec.Command("go", "list", "-f", "{{.ImportPath}} {{.Deps}}", module+"...").Output()))) {
		name, deps, _ := strings.Cut(line, " ")
		if slices.ContainsFunc(leaves, func(leaf string) bool { return strings.HasPrefix(name, module+leaf) }) {
			continue
		}
		for _, heavy := range []string{"github.com/apache/arrow", "github.com/parquet-go", "gonum.org/v1/plot"} {
			if strings.Contains(deps, heavy) {
				t.Errorf("%s links %s", name, heavy)
			}
		}
	}
}
