// Package reference runs an estimator's cases from testdata, on each back end and in both precisions.
package reference

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// Case is one entry of a file in testdata/cases, whose README explains the fields.
type Case struct {
	Name, Kind   string
	Estimator    string // the Python class or function
	Data         map[string]source
	Params       json.RawMessage
	SampleWeight []float64 `json:"sample_weight"`
	Seeds        int       `json:"n_seeds"`
	Expected     map[string]any
	Tolerance    map[string]Rule
	Tolerance32  map[string]Rule `json:"tolerance_float32"`

	isFloat32 bool // the precision under test
}

type source struct {
	Values     []any // numbers, or rows of them
	File       string
	Rows, Cols []int
}

// Results is what an estimator gave, flattened, under the keys of Expected.
type Results map[string][]float64

// Run checks what compute returns for each case in a file.
func Run(t *testing.T, file string, compute func(context.Context, *testing.T, Case) (Results, error)) {
	for _, c := range load[Case](t, file) {
		for _, precision := range []string{"float64", "float32"} {
			rules := c.Tolerance
			if c.isFloat32 = precision == "float32"; c.isFloat32 {
				rules = c.Tolerance32
			}
			if len(rules) == 0 && c.Kind != "error" {
				continue
			}
			t.Run(c.Name+"/"+precision, func(t *testing.T) {
				gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
					got, err := compute(ctx, t, c)
					c.check(t, rules, got, err)
				})
			})
		}
	}
}

func load[C any](t *testing.T, file string) (cases []C) {
	text, err := os.ReadFile(filepath.Join(testdata(t), "cases", file))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &cases), file)
	require.NotEmpty(t, cases, file)
	return cases
}

func (c Case) check(t *testing.T, rules map[string]Rule, got Results, err error) {
	if c.Kind == "error" {
		require.ErrorIs(t, err, data.ErrInvalidInput)
		return
	}
	require.NoError(t, err)
	for key, rule := range rules {
		assert.NoError(t, rule.Check(got[key], flatten(c.Expected[key])), key)
	}
}

// Matrix returns one of the case's inputs in the precision under test, or nil if it has none.
func (c Case) Matrix(t *testing.T, name string) *data.Matrix {
	from, ok := c.Data[name]
	if !ok {
		return nil
	}
	return InPrecision(t, from.rows(t), c.isFloat32)
}

// Floats returns one of the case's inputs row after row, rounded to the precision under test.
func (c Case) Floats(t *testing.T, name string) []float64 {
	values, err := data.ToSlice[float64](t.Context(), c.Matrix(t, name))
	require.NoError(t, err)
	return values
}

// Labels returns an input that is whole numbers.
func (c Case) Labels(t *testing.T, name string) (labels []int) {
	for _, row := range c.Data[name].rows(t) {
		labels = append(labels, int(row[0]))
	}
	return labels
}

// Decode reads the case's parameters into a struct, which must have a field for each.
func (c Case) Decode(t *testing.T, params any) {
	decoder := json.NewDecoder(bytes.NewReader(c.Params))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(params))
}

// Numbers converts integers for Results.
func Numbers[T int | int32](values []T) []float64 {
	numbers := make([]float64, len(values))
	for i, v := range values {
		numbers[i] = float64(v)
	}
	return numbers
}

// Elements returns a matrix row after row.
func Elements(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

// rows returns the source's values. A vector becomes one column.
func (s source) rows(t *testing.T) (rows [][]float64) {
	if s.File != "" {
		return s.subset(Dataset(t, s.File))
	}
	for _, row := range s.Values {
		rows = append(rows, flatten(row))
	}
	return rows
}

// subset selects the source's rows and columns from a data set.
func (s source) subset(whole *data.Matrix) [][]float64 {
	n, cols := whole.Dims()
	rowRange, columns := []int{0, n, 1}, s.Cols // start, stop and step
	copy(rowRange, s.Rows)
	for col := 0; s.Cols == nil && col < cols; col++ {
		columns = append(columns, col)
	}
	var rows [][]float64
	for i := rowRange[0]; i < min(rowRange[1], n); i += rowRange[2] {
		row := make([]float64, len(columns))
		for j, col := range columns {
			row[j] = whole.At(i, col)
		}
		rows = append(rows, row)
	}
	return rows
}

// InPrecision copies rows into a float32 or float64 matrix.
func InPrecision(t interface{ Fatal(...any) }, rows [][]float64, asFloat32 bool) *data.Matrix {
	m, err := data.FromRows(rows)
	if err == nil && asFloat32 {
		var values []float32
		if values, err = data.ToSlice[float32](context.Background(), m); err == nil {
			m, err = data.FromSlice(len(rows), len(rows[0]), values)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Dataset reads a file from testdata/data, or else from the folder that GPUACCEL_TEST_DATA names, which
// holds the data sets too large to commit. It skips the test if the file is in neither place.
func Dataset(t testing.TB, file string) *data.Matrix {
	m, err := dataio.ReadNPY(filepath.Join(testdata(t), "data", file))
	if outside := os.Getenv("GPUACCEL_TEST_DATA"); outside != "" && errors.Is(err, fs.ErrNotExist) {
		m, err = dataio.ReadNPY(filepath.Join(outside, file))
	}
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("%s was not found; set GPUACCEL_TEST_DATA to its folder", file)
	}
	require.NoError(t, err)
	return m
}

func testdata(t testing.TB) string { return filepath.Join(Root(t), "testdata") }

// Root returns the top of the checkout, or of a bundle of test programs. It looks upwards from the
// working folder.
func Root(t testing.TB) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "cases")); err == nil {
			return dir
		}
	}
	t.Fatal("no testdata/cases above the working folder")
	return ""
}

func flatten(value any) []float64 {
	switch v := value.(type) {
	case float64:
		return []float64{v}
	case []any:
		parts := make([][]float64, len(v))
		for i, part := range v {
			parts[i] = flatten(part)
		}
		return slices.Concat(parts...)
	default:
		return nil
	}
}
