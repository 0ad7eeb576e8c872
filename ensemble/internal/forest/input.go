package forest

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// SetInput takes the rows and their checked weights, and gathers the weights of the other ranks.
func (f *Fit) SetInput(in ranks.Input, weights *ops.Weights) error {
	f.Input, f.Weights = in, weights
	if f.Input.SideData = nil; weights == nil || in.SideData == nil {
		return nil
	}
	values, err := ranks.Concat(in.Group, "weights", weights.Values, nil)
	if err == nil {
		f.Weights, err = ops.NewWeights(values, in.Shape.Rows)
	}
	return err
}

// SetTargets takes a regressor's y for this rank's rows.
func (f *Fit) SetTargets(y []float64) (err error) {
	f.Targets, err = ranks.Concat(f.Input.Group, "targets", y, centred.CheckTargets(matrix.HostOf(len(y), 1, 1, y)))
	return err
}

// SetLabels takes a classifier's y for this rank's rows, and applies the classes' weights. It returns the labels that have any.
func (f *Fit) SetLabels(ctx context.Context, y []int, classWeight map[int]float64, balanced bool) (labels []int, err error) {
	if y, err = f.Input.Labels(y); err != nil {
		return nil, err
	}
	encoded := classes.Encode(y)
	totals := f.classTotals(encoded)
	if balanced || len(classWeight) > 0 {
		factors, err := classes.Factors(ctx, encoded.Labels, totals, classWeight, balanced)
		if err != nil {
			return nil, err
		}
		if err := f.weighClasses(encoded.Codes, factors); err != nil {
			return nil, err
		}
		totals = f.classTotals(encoded)
	}
	codes := make([]int32, len(totals)) // a row of no weight may have any class
	for class, total := range totals {
		if total > 0 {
			codes[class], labels = int32(len(labels)), append(labels, encoded.Labels[class])
		}
	}
	if len(labels) < 2 {
		return nil, fmt.Errorf("%w: y needs at least 2 classes with some weight, and has only %v", data.ErrInvalidInput, labels)
	}
	if len(labels) < len(totals) {
		encoded.Recode(func(code int32) int32 { return codes[code] })
	}
	f.Classes, f.Labels = len(labels), encoded.Codes
	return labels, nil
}

func (f *Fit) classTotals(y classes.Encoded) []float64 {
	totals := make([]float64, len(y.Labels))
	if f.Weights == nil {
		for class, count := range y.Counts {
			totals[class] = float64(count)
		}
		return totals
	}
	for row, class := range y.Codes {
		totals[class] += f.Weights.At(row)
	}
	return totals
}

// weighClasses keeps the caller's units, of which SampleFraction is a fraction.
func (f *Fit) weighClasses(codes []int32, factors []float64) (err error) {
	values := make([]float64, len(codes))
	for row, class := range codes {
		if values[row] = factors[class]; f.Weights != nil {
			values[row] *= f.Weights.Values[row]
		}
	}
	if f.Weights, err = ops.NewWeights(values, len(values)); err != nil {
		return fmt.Errorf("with the weights of the classes, %w", err)
	}
	return nil
}
