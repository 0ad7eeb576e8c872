package boost

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// OfNumbers prepares the targets of this process's rows. It takes out the baseline and the scale in float64, so that
// float32 holds what is left of any targets.
func OfNumbers(ctx context.Context, in ranks.Input, y []float64, sample *ops.Weights, loss ops.TreeLoss, quantile float64, h Holdout) (*Targets, error) {
	if err := valid.Targets(y, in.OwnRows()); err != nil {
		return nil, err
	}
	t := newTargets(in, sample)
	if t.Loss, t.quantile, t.firstScores = loss, quantile, []float32{0}; loss == ops.AbsoluteLoss {
		t.quantile = 0.5
	}
	err := checkNumbers(ctx, y, loss)
	if err == nil && in.SideData == nil {
		y, err = ranks.Concat(in.Group, "targets", y, nil)
	}
	if err != nil {
		return nil, err
	}
	c, err := t.countClasses(ctx, nil, len(y), 1)
	if err == nil {
		_, err = t.weigh(ctx, c, []float64{1}, h)
	}
	if err != nil {
		return nil, err
	}
	means, err := t.means(ctx, y)
	if err != nil {
		return nil, err
	}
	if loss == ops.PoissonLoss || loss == ops.GammaLoss {
		return t, t.divideByMean(ctx, y, means)
	}
	return t, t.centre(ctx, y, means[training])
}

func checkNumbers(ctx context.Context, y []float64, loss ops.TreeLoss) error {
	least, rule := math.Inf(-1), ""
	switch loss {
	case ops.PoissonLoss:
		least, rule = 0, "the Poisson loss needs targets that are not negative"
	case ops.GammaLoss:
		least, rule = math.SmallestNonzeroFloat64, "the gamma loss needs targets above zero"
	}
	errs := make([]error, parallel.CeilDiv(len(y), block))
	err := parallel.Blocks(ctx, parallel.Workers(), len(y), block, func(_, start, end int) {
		i := slices.IndexFunc(y[start:end], func(v float64) bool { return !valid.Usable(v) || v < least })
		switch row := start + i; {
		case i < 0:
		case valid.Usable(y[row]):
			errs[start/block] = fmt.Errorf("%w: %s, and y[%d] is %v", data.ErrInvalidInput, rule, row, y[row])
		default:
			errs[start/block] = &data.ValueError{Input: "y", Row: row, Col: -1, Value: y[row]}
		}
	})
	return cmp.Or(err, cmp.Or(errs...))
}

// means returns the weighted mean of each set's targets, and records its weight.
func (t *Targets) means(ctx context.Context, y []float64) (means [sets]float64, err error) {
	sums, err := exactSums(ctx, t.group, len(y), 2*sets, func(a *accumulator, start, end int) {
		if t.Weights == nil {
			a.add(training, float64(end-start))
			for _, v := range y[start:end] {
				a.add(sets+training, v)
			}
			return
		}
		for row := start; row < end; row++ {
			set, weight := t.setOf(row)
			a.add(set, weight)
			product := float64(weight * y[row])
			a.add(sets+set, product)
			if weight != 1 { // with what rounding lost, the mean of equal targets is that value
				a.add(sets+set, math.FMA(weight, y[row], -product))
			}
		}
	})
	for set := 0; err == nil && set < sets; set++ {
		if t.losses[set].weight = sums[set].Hi; sums[set].Hi > 0 {
			means[set] = exact.Quotient(sums[sets+set], sums[set])
		}
	}
	return means, err
}

// centre subtracts the best constant, and divides by a power of two.
func (t *Targets) centre(ctx context.Context, y []float64, baseline float64) (err error) {
	if t.Loss != ops.SquaredLoss {
		if baseline, err = t.quantileOf(ctx, y); err != nil {
			return err
		}
	}
	spreads := make([]float64, parallel.CeilDiv(len(y), block)+1)
	err = parallel.Blocks(ctx, parallel.Workers(), len(y), block, func(_, start, end int) {
		spread := 0.0
		for row := start; row < end; row++ {
			if distance := math.Abs(y[row] - baseline); distance > spread && t.weight(row) != 0 {
				spread = distance
			}
		}
		spreads[start/block] = spread
	})
	if spreads, err = ranks.Concat(t.group, "spread of y", []float64{slices.Max(spreads)}, err); err != nil {
		return err
	}
	// The greatest residual is brought just under 2^8, whose square leaves a LossSum some room, and most of its digits.
	_, exponent := math.Frexp(slices.Max(spreads))
	t.base, t.scoreUnit = []float64{baseline}, math.Ldexp(1, max(exponent-8, -1022))
	for set := range t.losses {
		if t.losses[set].factor = t.scoreUnit; t.Loss == ops.SquaredLoss {
			t.losses[set].factor *= t.scoreUnit
		}
	}
	return t.narrow(ctx, y, baseline, t.scoreUnit)
}

// divideByMean does the same for a logarithmic link, where the baseline is a factor.
func (t *Targets) divideByMean(ctx context.Context, y []float64, means [sets]float64) error {
	mean := means[training]
	if mean == 0 {
		return fmt.Errorf("%w: the Poisson loss needs a training row with weight whose target is above zero", data.ErrInvalidInput)
	}
	baseline := logarithm(mean)
	t.base = []float64{baseline}
	for set := range t.losses {
		if m := &t.losses[set]; t.Loss == ops.PoissonLoss {
			m.factor, m.offset = mean, -float64(means[set]*baseline)
		} else {
			m.factor, m.offset = 1, baseline
		}
	}
	if t.Loss == ops.PoissonLoss { // whose Hessian is the prediction itself
		t.hessianUnit /= mean
	}
	return t.narrow(ctx, y, 0, mean)
}

// narrow sets the values to (y - origin) / unit.
func (t *Targets) narrow(ctx context.Context, y []float64, origin, unit float64) error {
	t.Values = hugepage.Make[float32](len(y))
	return parallel.Blocks(ctx, parallel.Workers(), len(y), block, func(_, start, end int) {
		for row := start; row < end; row++ {
			if t.weight(row) != 0 {
				t.Values[row] = float32(min((y[row]-origin)/unit, maxScore))
			}
		}
	})
}
