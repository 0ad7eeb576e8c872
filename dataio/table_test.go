package dataio_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestColumnsAreChosenByName(t *testing.T) {
	table := parseTable(t, t.TempDir(), []byte(",a,b,B,Long Name,junk\n7,1,2,3,4,\n8,5,6,7,8,x\n"))
	for want, got := range map[string]string{
		"[Long Name a] [4 1 8 5]":             show(table.Select(" long name ", "A")),
		"[b B] [2 3 6 7]":                     show(table.Select("b", "B")),
		"[a Long Name] [1 4 5 8]":             show(table.Drop("junk", "b", "B")),
		"[Unnamed: 0] [7 8]":                  show(table.Select("Unnamed: 0")),
		"2 columns have that name":            show(table.Select(" b")),
		`no such column among ["Unnamed: 0" `: show(table.Drop("c")),
		"selected twice":                      show(table.Select("a", "A")),
		"0 columns":                           show(table.Select()),
		`x.dat: line 2, column "junk"`:        show(table, nil),
		"0 rows":                              show(nil, nil),
	} {
		assert.Contains(t, got, want)
	}
}

func TestLabels(t *testing.T) {
	dir := t.TempDir()
	for cells, want := range map[string]string{
		"3 -1 3":                            "{[3 -1 3] []}",
		"1.0 0.0e+00 2":                     "{[1 0 2] []}",
		"b a b":                             "{[1 0 1] [a b]}",
		"1 2 3+":                            "{[0 1 2] [1 2 3+]}",
		"007 7 07":                          "{[0 2 1] [007 07 7]}",
		"True False":                        "{[1 0] [False True]}",
		"9007199254740993 9007199254740992": "{[1 0] [9007199254740992 9007199254740993]}",
		"1 0.5":                             `line 3, column "y": 0.5 is not a class`,
		"1 NA 2":                            `line 3, column "y": "NA" marks a missing value`,
		"a  b":                              `line 3, column "y": the cell is empty`,
	} {
		table := parseTable(t, dir, []byte("x,y\n1,"+strings.ReplaceAll(cells, " ", "\n1,")))
		assert.Contains(t, fmt.Sprint(table.Labels("y")), want, cells)
	}
	recoded := dataio.Labels{Values: []int{0, 1, 0}, Names: []string{"bee", "dog"}}.Recode([]string{"cat", "dog"})
	assert.Equal(t, dataio.Labels{Values: []int{2, 1, 2}, Names: []string{"cat", "dog", "bee"}}, recoded)
}

func TestTextInCSVStaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.csv")
	write := func(t rapid.TB, name string, texts []string) {
		labels := dataio.Labels{Names: texts}
		for i := range texts {
			labels.Values = append(labels.Values, i)
		}
		require.NoError(t, dataio.Write(context.Background(), path, newTable(t, dataio.LabelColumn(name, labels))))
	}
	write(t, "=A1", []string{"=1+1", "@SUM(A1)", "-x", " +1", "'=y", "'tis", "a,b"})
	assert.Equal(t, "\"'=A1\"\n\"'=1+1\"\n'@SUM(A1)\n'-x\n\"' +1\"\n\"''=y\"\n'tis\n\"a,b\"\n", string(fileBytes(t, path)))
	piece := rapid.SampledFrom([]string{"=", "-", "+", "@", "'", `"`, ",", ";", "\t", "\r", "\n", " ", "0", "1", ".", "é", "NA", "#", "sep=", "x"})
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			var texts []string
			for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(piece, 1, 4), 1, 6).Draw(t, "texts") {
				texts = append(texts, strings.Join(pieces, ""))
			}
			write(t, "label", texts)
			labels, err := readTable(t, path).Labels("label")
			require.NoError(t, err, "%q", texts)
			labels = labels.Recode(nil)
			var got []string
			for _, v := range labels.Values {
				got = append(got, labels.Names[v])
			}
			require.Equal(t, texts, got)
		})
	}
}

func TestWrittenTablesComeBack(t *testing.T) {
	x, err := data.FromSlice(2, 2, []float32{0.5, -1, 3, 1e10})
	require.NoError(t, err)
	table := newTable(t, dataio.VectorColumn("v", x), dataio.FloatColumn("p", []float64{0.1, 1.234}),
		dataio.LabelColumn("k", dataio.Labels{Values: []int{-1, 7}}))
	const values = " [0.5 -1 0.1 -1 3 1e+10 1.234 7]"
	for name, want := range map[string]string{
		"x.csv": "[v_0 v_1 p k]", "x.TSV": "[v_0 v_1 p k]", "x.csv.gz": "[v_0 v_1 p k]", "x.npy": "[0 1 2 3]",
		"x.parquet": "[v p k]", "x.arrow": "[v p k]", "x.arrows": "[v p k]",
	} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, dataio.Write(t.Context(), path, table))
		assert.Equal(t, want+values, show(readContent(t, t.TempDir(), fileBytes(t, path), options{})), name)
	}
	path := filepath.Join(t.TempDir(), "x.csv")
	numbered := newTable(t, dataio.MatrixColumns([]string{"0", "1"}, x))
	require.NoError(t, dataio.Write(t.Context(), path, numbered))
	assert.Equal(t, show(numbered, nil), show(readTable(t, path), nil), "columns whose names are numbers")
}

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	text := newTable(t, dataio.LabelColumn("k", dataio.Labels{Values: []int{0}, Names: []string{"a"}}))
	for name, want := range map[string]string{"x.npy": "holds text", "x.xlsx": "must end in", "x.csv": "canceled", "x.parquet": "canceled", "x.arrow": "canceled"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
		assert.ErrorContains(t, dataio.Write(cancelled, path, text), want, name)
		assert.Equal(t, "old", string(fileBytes(t, path)), name)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, entries, 1, name)
	}
}

func TestNewTableRefusesWhatDoesNotFit(t *testing.T) {
	one := dataio.FloatColumn("a", []float64{1})
	for i, other := range []dataio.Column{
		one, dataio.FloatColumn("b", nil), dataio.VectorColumn("b", nil), dataio.MatrixColumns([]string{"b"}, mat.NewDense(1, 2, nil)),
		dataio.LabelColumn("b", dataio.Labels{Values: []int{1}, Names: []string{"x"}}),
	} {
		_, err := dataio.NewTable(one, other)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "case %d", i)
	}
}

func TestAnArrayIsATableWithNoNames(t *testing.T) {
	table := readTable(t, "testdata/float32.npy")
	whole := matrixOf(t, table)
	assert.False(t, table.HasNames())
	assert.True(t, whole.IsFloat32())
	assert.True(t, mat.Equal(whole, sample), "got %s", show(table, nil))
	tail, err := table.Drop("0")
	require.NoError(t, err)
	assert.True(t, mat.Equal(matrixOf(t, tail), sample.Slice(0, 2, 1, 3)), "got %s", show(tail, nil))

	first, err := data.ToSlice[float32](t.Context(), whole)
	require.NoError(t, err)
	second, err := data.ToSlice[float32](t.Context(), matrixOf(t, table))
	require.NoError(t, err)
	assert.Same(t, &first[0], &second[0], "the matrix was copied")

	_, err = dataio.Read(t.Context(), "testdata/float32.npy", options{SkipLines: 1})
	assert.Error(t, err, "an option for CSV was ignored")

	path := filepath.Join(t.TempDir(), "x.npy")
	require.NoError(t, dataio.Write(t.Context(), path, newTable(t, dataio.LabelColumn("k", dataio.Labels{Values: []int{2, -1, 0}}))))
	assert.Equal(t, fileBytes(t, "testdata/labels.npy"), fileBytes(t, path), "labels differ from NumPy's")
}

func TestANilOrZeroTableIsEmpty(t *testing.T) {
	for name, table := range map[string]*dataio.Table{"nil": nil, "zero": {}} {
		t.Run(name, func(t *testing.T) {
			assert.Zero(t, table.NumRows())
			assert.Empty(t, table.Names())
			assert.Empty(t, table.Kinds())
			assert.True(t, table.HasNames())
			_, err := table.Matrix()
			assert.ErrorIs(t, err, data.ErrEmpty)
			assert.ErrorIs(t, dataio.Write(t.Context(), filepath.Join(t.TempDir(), "x.csv"), table), data.ErrEmpty)

			const noColumn = `column "a": there is no such column among []`
			_, err = table.Floats("a")
			assert.EqualError(t, err, noColumn)
			_, err = table.Labels("a")
			assert.EqualError(t, err, noColumn)
			for _, choose := range []func(...string) (*dataio.Table, error){table.Select, table.Drop} {
				_, err = choose("a")
				assert.EqualError(t, err, noColumn)
				chosen, err := choose()
				require.NoError(t, err)
				assert.Zero(t, chosen.NumRows())
			}
		})
	}
}
