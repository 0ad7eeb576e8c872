package dataio_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestColumnsAreChosenByName(t *testing.T) {
	table := must(readContent(t.TempDir(), []byte(",a,b,B,Long Name,junk\n7,1,2,3,4,\n8,5,6,7,8,x\n"), options{}))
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
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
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
		labels, err := must(readContent(dir, []byte("x,y\n1,"+strings.ReplaceAll(cells, " ", "\n1,")), options{})).Labels("y")
		if got := fmt.Sprint(labels, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", cells, got, want)
		}
	}
	recoded := dataio.Labels{Values: []int{0, 1, 0}, Names: []string{"bee", "dog"}}.Recode([]string{"cat", "dog"})
	if got := fmt.Sprint(recoded); got != "{[2 1 2] [cat dog bee]}" {
		t.Errorf("recoded: %s", got)
	}
}

func TestTextInCSVStaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.csv")
	write := func(name string, texts []string) {
		labels := dataio.Labels{Names: texts}
		for i := range texts {
			labels.Values = append(labels.Values, i)
		}
		if err := dataio.Write(t.Context(), path, must(dataio.NewTable(dataio.LabelColumn(name, labels)))); err != nil {
			t.Fatal(err)
		}
	}
	write("=A1", []string{"=1+1", "@SUM(A1)", "-x", " +1", "'=y", "'tis", "a,b"})
	if got, want := string(must(os.ReadFile(path))), "\"'=A1\"\n\"'=1+1\"\n'@SUM(A1)\n'-x\n\"' +1\"\n\"''=y\"\n'tis\n\"a,b\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	piece := rapid.SampledFrom([]string{"=", "-", "+", "@", "'", `"`, ",", ";", "\t", "\r", "\n", " ", "0", "1", ".", "é", "NA", "#", "sep=", "x"})
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			var texts []string
			for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(piece, 1, 4), 1, 6).Draw(t, "texts") {
				texts = append(texts, strings.Join(pieces, ""))
			}
			write("label", texts)
			table, err := dataio.Read(context.Background(), path, options{})
			var labels dataio.Labels
			if err == nil {
				labels, err = table.Labels("label")
			}
			labels = labels.Recode(nil)
			if err != nil || !slices.EqualFunc(labels.Values, texts, func(v int, text string) bool { return labels.Names[v] == text }) {
				t.Fatalf("%q came back as %q, error %v", texts, labels.Names, err)
			}
		})
	}
}

func TestWrittenTablesComeBack(t *testing.T) {
	x := must(data.FromSlice(2, 2, []float32{0.5, -1, 3, 1e10}))
	table := must(dataio.NewTable(dataio.VectorColumn("v", x), dataio.FloatColumn("p", []float64{0.1, 1.234}),
		dataio.LabelColumn("k", dataio.Labels{Values: []int{-1, 7}})))
	const values = " [0.5 -1 0.1 -1 3 1e+10 1.234 7]"
	for name, want := range map[string]string{
		"x.csv": "[v_0 v_1 p k]", "x.TSV": "[v_0 v_1 p k]", "x.csv.gz": "[v_0 v_1 p k]", "x.npy": "[0 1 2 3]",
		"x.parquet": "[v p k]", "x.arrow": "[v p k]", "x.arrows": "[v p k]",
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := dataio.Write(t.Context(), path, table); err != nil {
			t.Fatal(err)
		}
		if got := show(readContent(t.TempDir(), must(os.ReadFile(path)), options{})); got != want+values {
			t.Errorf("%s: got %s", name, got)
		}
	}
	path := filepath.Join(t.TempDir(), "x.csv")
	numbered := must(dataio.NewTable(dataio.MatrixColumns([]string{"0", "1"}, x)))
	if err := dataio.Write(t.Context(), path, numbered); err != nil || show(dataio.Read(t.Context(), path, options{})) != show(numbered, nil) {
		t.Errorf("numbers as names did not come back; error %v", err)
	}
}

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	text := must(dataio.NewTable(dataio.LabelColumn("k", dataio.Labels{Values: []int{0}, Names: []string{"a"}})))
	for name, want := range map[string]string{"x.npy": "holds text", "x.xlsx": "must end in", "x.csv": "canceled", "x.parquet": "canceled", "x.arrow": "canceled"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		err := dataio.Write(cancelled, path, text)
		if err == nil || !strings.Contains(err.Error(), want) || string(must(os.ReadFile(path))) != "old" || len(must(os.ReadDir(dir))) != 1 {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNewTableRefusesWhatDoesNotFit(t *testing.T) {
	one := dataio.FloatColumn("a", []float64{1})
	for i, other := range []dataio.Column{
		one, dataio.FloatColumn("b", nil), dataio.VectorColumn("b", nil), dataio.MatrixColumns([]string{"b"}, mat.NewDense(1, 2, nil)),
		dataio.LabelColumn("b", dataio.Labels{Values: []int{1}, Names: []string{"x"}}),
	} {
		if _, err := dataio.NewTable(one, other); !errors.Is(err, data.ErrInvalidInput) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestAnArrayIsATableWithNoNames(t *testing.T) {
	table := must(dataio.Read(t.Context(), "testdata/float32.npy", options{}))
	whole, tail := must(table.Matrix()), must(must(table.Drop("0")).Matrix())
	if table.HasNames() || !whole.IsFloat32() || !mat.Equal(whole, sample) || !mat.Equal(tail, sample.Slice(0, 2, 1, 3)) {
		t.Errorf("got %s", show(table, nil))
	}
	if &must(data.ToSlice[float32](t.Context(), whole))[0] != &must(data.ToSlice[float32](t.Context(), must(table.Matrix())))[0] {
		t.Error("the matrix was copied")
	}
	if _, err := dataio.Read(t.Context(), "testdata/float32.npy", options{SkipLines: 1}); err == nil {
		t.Error("an option for CSV was ignored")
	}
	path := filepath.Join(t.TempDir(), "x.npy")
	labels := must(dataio.NewTable(dataio.LabelColumn("k", dataio.Labels{Values: []int{2, -1, 0}})))
	if err := dataio.Write(t.Context(), path, labels); err != nil || !slices.Equal(must(os.ReadFile(path)), must(os.ReadFile("testdata/labels.npy"))) {
		t.Errorf("labels differ from NumPy's; error %v", err)
	}
}
