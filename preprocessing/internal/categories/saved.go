package categories

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Saved is columns end to end, as a model file holds them.
type Saved struct {
	sizes          []int
	values, counts []float64
}

// Add appends a column.
func (s *Saved) Add(c Column) {
	s.sizes, s.counts, s.values = append(s.sizes, len(c.Values)), append(s.counts, c.Counts...), append(s.values, c.Values...)
}

// Len returns the number of columns.
func (s *Saved) Len() int { return len(s.sizes) }

// Attribute ties s to the arrays of a model file.
func (s *Saved) Attribute() estimator.Attribute {
	return estimator.Stored(modelfile.BindInts("n_categories", &s.sizes), modelfile.Bind("category_values", &s.values), modelfile.Bind("category_counts", &s.counts))
}

var errSizes = errors.New("its arrays of categories do not fit each other or its columns")

// Columns checks and returns the column of each operand. fields describes each column of the matrix.
func (s *Saved) Columns(fields []schema.Field, operands []ops.Operand) ([]Column, error) {
	if len(s.sizes) != len(operands) || len(s.counts) != len(s.values) {
		return nil, errSizes
	}
	columns, at := make([]Column, len(operands)), 0
	for i, size := range s.sizes {
		if size < 1 || size > len(s.values)-at {
			return nil, errSizes
		}
		columns[i], at = Column{operands[i], s.values[at : at+size : at+size], s.counts[at : at+size : at+size]}, at+size
		if f := &fields[operands[i].Col]; !columns[i].suits(f) {
			return nil, fmt.Errorf("the categories of column %.80q are repeated or out of range", f.Name)
		}
	}
	if at != len(s.values) {
		return nil, errSizes
	}
	return columns, nil
}

func (c Column) suits(f *schema.Field) bool {
	present := c.Present().Values
	for _, v := range present {
		if !valid.Usable(v) || f.Kind == schema.Category && (v < 0 || v >= float64(len(f.Categories)) || v != math.Trunc(v)) {
			return false
		}
	}
	return valid.Finite(c.Counts...) && slices.Min(c.Counts) >= 0 && len(slices.Compact(slices.Sorted(slices.Values(present)))) == len(present)
}
