package folds

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// Constant is the classifier that rows of a single class imply: it is sure of that class.
type Constant struct{ Label int }

// StandIn returns a model in place of a fit that refused the training rows of a split, if the split left them only one of
// the plan's classes.
func (p Plan) StandIn(train Part, fitErr error) (Constant, bool) {
	if !errors.Is(fitErr, data.ErrInvalidInput) {
		return Constant{}, false
	}
	label, sole := train.soleClass()
	_, soleInWhole := p.Whole().soleClass()
	return Constant{label}, sole && !soleInWhole
}

// soleClass reports whether all the rows that have weight are of one class.
func (p Part) soleClass() (sole int, found bool) {
	for row, label := range p.Labels {
		switch {
		case p.Options.Weights != nil && p.Options.Weights[row] == 0:
		case found && label != sole:
			return 0, false
		default:
			sole, found = label, true
		}
	}
	return sole, found
}

// Classes returns the one label.
func (c Constant) Classes() []int { return []int{c.Label} }

// Predict returns the label for every row.
func (c Constant) Predict(_ context.Context, x mat.Matrix) ([]int, error) {
	rows, _ := x.Dims()
	return slices.Repeat(c.Classes(), rows), nil
}

// PredictProba returns a column of ones.
func (Constant) PredictProba(_ context.Context, x mat.Matrix) (*mat.Dense, error) {
	rows, _ := x.Dims()
	return mat.NewDense(rows, 1, slices.Repeat([]float64{1}, rows)), nil
}
