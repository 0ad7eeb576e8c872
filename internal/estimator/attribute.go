package estimator

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
)

// Attribute is something that a fit learns. Files save it, "gpuaccel inspect" shows it, or both. Its name is
// scikit-learn's without the trailing underscore, and is permanent.
type Attribute struct {
	Name string
	// Show returns a number, a slice or a mat.Matrix, which the caller must not change. It is nil for an
	// attribute that is only saved.
	Show func() any

	scalar any // a pointer, for the file's header
	arrays []modelfile.Array
}

// Scalar is a small value that is saved and shown.
func Scalar[T any](name string, value *T) Attribute {
	return Attribute{Name: name, Show: func() any { return *value }, scalar: value}
}

// Vector is an array that is saved and shown.
func Vector(name string, values *[]float64) Attribute {
	return Attribute{Name: name, Show: func() any { return *values }, arrays: []modelfile.Array{modelfile.Bind(name, values)}}
}

// Matrix is a row-major array that is saved and shown.
func Matrix(name string, values *[]float64, rows, cols *int) Attribute {
	show := func() any { return mat.NewDense(*rows, *cols, *values) }
	return Attribute{Name: name, Show: show, arrays: []modelfile.Array{modelfile.Bind(name, values, rows, cols)}}
}

// Stored is arrays that are only saved.
func Stored(arrays ...modelfile.Array) Attribute { return Attribute{arrays: arrays} }

// BindSetting saves a setting that is a matrix, which is either nil or, once it is resolved, a *mat.Dense with no gaps.
func BindSetting(name string, setting *mat.Matrix) modelfile.Array {
	return modelfile.Convert(name, 2, func() ([]float64, []int) {
		if *setting == nil {
			return nil, nil
		}
		raw := (*setting).(*mat.Dense).RawMatrix()
		return raw.Data, []int{raw.Rows, raw.Cols}
	}, func(values []float64, shape []int) error {
		*setting = mat.NewDense(shape[0], shape[1], values)
		return nil
	})
}

// Derived is a value that is only shown.
func Derived[T any](name string, get func() T) Attribute {
	return Attribute{Name: name, Show: func() any { return get() }}
}

// Hidden returns a, saved but not shown.
func (a Attribute) Hidden() Attribute {
	a.Show = nil
	return a
}

// JSONNumber spells infinity, which JSON lacks, as Python reads it.
func JSONNumber(v float64) any {
	switch {
	case math.IsInf(v, 1):
		return "inf"
	case math.IsInf(v, -1):
		return "-inf"
	default:
		return v
	}
}

// Unbounded is the argument least of [CheckVector] for an attribute with no lower bound.
const Unbounded = -math.MaxFloat64

// CheckVector checks that an attribute has this length, and that its values are finite and at least least.
func CheckVector(name string, values []float64, length int, least float64) error {
	if len(values) != length {
		return &data.ShapeError{What: "length of " + name, Got: len(values), Want: length}
	}
	for i, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64 && v >= least) {
			want := "finite"
			if v < least {
				want = fmt.Sprint("at least ", least)
			}
			return &data.SettingError{Field: fmt.Sprintf("%s[%d]", name, i), Value: v, Want: want}
		}
	}
	return nil
}

// CheckOptional is CheckVector for an attribute that may be nil.
func CheckOptional(name string, values []float64, length int, least float64) error {
	if values == nil {
		return nil
	}
	return CheckVector(name, values, length, least)
}
