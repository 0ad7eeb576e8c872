package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// onlyAt hides everything about a matrix but its elements.
type onlyAt struct{ mat.Matrix }

// layouts has the rows in each form that an estimator takes.
var layouts = map[string]func(testing.TB, *mat.Dense) (mat.Matrix, error){
	"generic":    func(_ testing.TB, x *mat.Dense) (mat.Matrix, error) { return onlyAt{x}, nil },
	"transposed": func(_ testing.TB, x *mat.Dense) (mat.Matrix, error) { return mat.DenseCopyOf(x.T()).T(), nil },
	"strided":    func(_ testing.TB, x *mat.Dense) (mat.Matrix, error) { return amongNaN(x), nil },
	"float32":    func(_ testing.TB, x *mat.Dense) (mat.Matrix, error) { return inFloat32(x) },
	"device":     func(t testing.TB, x *mat.Dense) (mat.Matrix, error) { return onDevice(t, x) },
	"float32 device": func(t testing.TB, x *mat.Dense) (mat.Matrix, error) {
		rounded, err := inFloat32(x)
		if err != nil {
			return nil, err
		}
		return onDevice(t, rounded)
	},
}

// amongNaN returns x as a view into a larger matrix of NaN, so that a wrong stride shows.
func amongNaN(x *mat.Dense) mat.Matrix {
	rows, cols := x.Dims()
	inner := mat.NewDense(rows+2, cols+3, slices.Repeat([]float64{nan}, (rows+2)*(cols+3))).Slice(1, rows+1, 1, cols+1).(*mat.Dense)
	inner.Copy(x)
	return inner
}

func inFloat32(x *mat.Dense) (*data.Matrix, error) {
	var values []float32
	for _, v := range x.RawMatrix().Data {
		values = append(values, float32(v))
	}
	return data.FromSlice(len(values)/Cols, Cols, values)
}

func onDevice(t testing.TB, x mat.Matrix) (*data.Matrix, error) {
	resident, err := data.ToDevice(gputest.GPU(t), x)
	t.Cleanup(func() { _ = resident.Close() })
	return resident, err
}

func (s *suite) layoutsAgree() {
	want := s.expected()
	for name, arrange := range layouts {
		s.run(name, func(s *suite) {
			if s.quick && (name == "generic" || name == "transposed" || name == "float32") {
				s.Skip("the other layouts take the same paths on the GPU")
			}
			train, err := arrange(s, s.train.rows)
			require.NoError(s, err)
			test, err := arrange(s, s.test.rows)
			require.NoError(s, err)
			tolerance := s.Tolerance
			if strings.HasPrefix(name, "float32") {
				tolerance = max(tolerance, 1e-6)
			}
			s.agree(name, tolerance, s.ask(s.fit(s.train.as(train)), s.train, s.test.as(test)), want)
			s.untouched(train, s.train.rows)
			s.untouched(test, s.test.rows)
		})
	}
}

// untouched checks that x still has its values. It reads a device matrix through a new view, past any cached host copy.
func (s *suite) untouched(x mat.Matrix, want *mat.Dense) {
	if m, ok := x.(*data.Matrix); ok && m.OnDevice() {
		storage := matrix.Of(m)
		x = matrix.Wrap[data.Matrix](matrix.Borrow(storage.Device(), storage.Shape(), storage.Values()))
	}
	assert.True(s, sameValues(x, want), "X was written to")
}
