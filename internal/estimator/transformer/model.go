package transformer

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
)

// Vector checks an attribute: it has this length, and its values are finite and at least least.
func Vector(name string, values []float64, length int, least float64) error {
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

// Optional is Vector for an attribute that may be absent.
func Optional(name string, values []float64, length int, least float64) error {
	if values == nil {
		return nil
	}
	return Vector(name, values, length, least)
}

// AnyValue is the least for an attribute that has no bound.
const AnyValue = -math.MaxFloat64

// Marshal encodes a model that takes width columns, or none if it is not fitted. contents is given a copy of it.
func Marshal[Model any](estimator string, model *Model, width int, contents func(*Model) modelfile.Contents) ([]byte, error) {
	if width == 0 {
		return nil, fmt.Errorf("%s.MarshalBinary: %w", estimator, data.ErrNotFitted)
	}
	c := contents(new(*model))
	c.Estimator = estimator
	return modelfile.Encode(c)
}

// Unmarshal decodes a file into a model that is still zero, if finish accepts what it holds.
func Unmarshal[Model any](estimator string, into *Model, width int, encoded []byte, contents func(*Model) modelfile.Contents, finish func(*Model) error) error {
	var loaded Model
	c := contents(&loaded)
	c.Estimator = estimator
	return modelfile.Load(into != nil && width == 0, encoded, c, func() error {
		err := finish(&loaded)
		if err == nil {
			*into = loaded
		}
		return err
	})
}
