package boost

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ClassWeights multiplies the weights of each class's rows.
type ClassWeights struct {
	ByLabel  map[int]float64
	Balanced bool // in inverse proportion to their number
}

// OfClasses prepares the labels of this process's rows. A label whose rows have no weight is not a class.
func OfClasses(ctx context.Context, in ranks.Input, y []int, sample *ops.Weights, w ClassWeights, h Holdout) (*Targets, error) {
	if err := valid.Targets(y, in.OwnRows()); err != nil {
		return nil, err
	}
	y, err := in.Labels(y)
	if err != nil {
		return nil, err
	}
	t, encoded := newTargets(in, sample), classes.Encode(y)
	if err := encoded.Merge(t.group); err != nil {
		return nil, err
	}
	// Each row has a score, a gradient and a Hessian for each class.
	err = hostmemory.Check(12*float64(in.OwnRows())*float64(len(encoded.Labels)), func() (string, string) {
		return fmt.Sprintf("y has %d classes, whose scores", len(encoded.Labels)), "use a regressor if y is a number"
	})
	if err != nil && len(encoded.Labels) > 2 {
		return nil, err
	}
	c, err := t.countClasses(ctx, encoded.Codes, len(y), len(encoded.Labels))
	if err != nil {
		return nil, err
	}
	counts := make([]float64, len(c.totals))
	for class, count := range c.totals {
		counts[class] = float64(count)
	}
	factors, err := classes.Factors(ctx, encoded.Labels, counts, w.ByLabel, w.Balanced)
	if err != nil {
		return nil, err
	}
	greatest, indices := slices.Max(factors), make([]float32, len(factors))
	for class, factor := range factors {
		if factor > 0 {
			indices[class], t.Labels = float32(len(t.Labels)), append(t.Labels, encoded.Labels[class])
			factors[class] = max(factor/greatest, leastWeight)
		}
	}
	if len(t.Labels) < 2 {
		return nil, fmt.Errorf("%w: y needs at least 2 classes with some weight, and has only %v", data.ErrInvalidInput, t.Labels)
	}
	t.hessianUnit /= greatest
	strata, err := t.weigh(ctx, c, factors, h)
	if err != nil {
		return nil, err
	}
	// The values take the codes' place, since faulting in new memory costs more than the pass itself.
	t.Values = unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(encoded.Codes))), len(y))
	if err := parallel.Blocks(ctx, parallel.Workers(), len(y), block, func(_, start, end int) {
		values := t.Values[start:end]
		for i, code := range encoded.Codes[start:end] {
			values[i] = indices[code]
		}
	}); err != nil {
		return nil, err
	}
	totals, err := t.classTotals(ctx, strata, factors)
	if err != nil {
		return nil, err
	}
	t.startAtPriors(totals)
	return t, nil
}

// classTotals returns the training weight of each class, and then the weight that is held out.
func (t *Targets) classTotals(ctx context.Context, strata []stratum, factors []float64) (totals []float64, err error) {
	if t.sample == nil {
		heldOut := 0.0
		for class, s := range strata {
			if weight := float64(float32(factors[class])); weight > 0 {
				totals, heldOut = append(totals, float64(s.rows-s.drawn)*weight), heldOut+float64(float64(s.drawn)*weight)
			}
		}
		return append(totals, heldOut), nil
	}
	sums, err := exactSums(ctx, t.group, len(t.Values), len(t.Labels)+1, func(a *accumulator, start, end int) {
		for row := start; row < end; row++ {
			if set, weight := t.setOf(row); set == training {
				a.add(int(t.Values[row]), weight)
			} else {
				a.add(len(t.Labels), weight)
			}
		}
	})
	for _, sum := range sums {
		totals = append(totals, sum.Hi)
	}
	return totals, err
}

// startAtPriors makes the baseline predict each class's share of the training weight.
func (t *Targets) startAtPriors(totals []float64) {
	classes := len(t.Labels)
	t.losses = [sets]lossMap{training: {factor: 1}, validation: {weight: totals[classes], factor: 1}}
	for _, total := range totals[:classes] {
		t.losses[training].weight += total
	}
	const leastShare = 0x1p-52
	mean := 0.0
	for _, total := range totals[:classes] {
		t.base = append(t.base, logarithm(max(total/t.losses[training].weight, leastShare)))
		mean += t.base[len(t.base)-1] / float64(classes)
	}
	if t.Loss = ops.MultinomialLoss; classes == 2 {
		t.Loss, t.base, mean = ops.BinomialLoss, t.base[1:], t.base[0]
	}
	for output := range t.base {
		t.base[output] -= mean
		t.firstScores = append(t.firstScores, float32(t.base[output]))
	}
}
