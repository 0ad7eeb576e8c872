package covariance

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// LedoitWolf is the settings of a covariance that is shrunk towards a multiple of the identity, by the share that is estimated to give the
// least squared error (Ledoit and Wolf, 2004). It suits rows that are few for their columns, and columns that have like units. The zero
// value is scikit-learn's default.
//
// A weight is the number of times that its row counts.
type LedoitWolf struct {
	_ [0]func()
	// NoPrecision leaves the inverse of the covariance to the first call that needs it: scikit-learn's store_precision=False.
	NoPrecision bool
	// AssumeCentered takes the mean to be zero.
	AssumeCentered bool
}

// LedoitWolfModel is the result of [LedoitWolf.Fit]. It never changes, holds no device memory, and is safe for concurrent use. Its
// methods return copies.
type LedoitWolfModel struct {
	gaussian
	settings  LedoitWolf
	shrinkage float64
}

func (m *LedoitWolfModel) describe() estimator.Spec {
	spec := m.describeWith(&m.settings.AssumeCentered, &m.settings.NoPrecision)
	spec.Params = append(spec.Params, param.Param{Name: "block_size", Field: new(int), Range: param.Positive, Role: param.Ignored})
	spec.State = append(spec.State, estimator.Scalar("shrinkage", &m.shrinkage))
	spec.Restore = func() error { return cmp.Or(valid.Within("shrinkage", m.shrinkage, 0, 1), m.restore()) }
	return spec
}

// fit estimates the covariance of the columns of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *LedoitWolfModel) fit(ctx context.Context, p estimator.Problem) error {
	return m.estimate(ctx, p, m.settings.AssumeCentered, m.settings.NoPrecision, func(rows *trainingRows) (shrunk bool, err error) {
		if m.shrinkage, err = m.bestShrinkage(ctx, rows); err != nil {
			return false, err
		}
		target := m.shrinkage * m.trace() / float64(m.cols)
		floats.Scale(1-m.shrinkage, m.covariance)
		for col := range m.cols {
			m.covariance[col*(m.cols+1)] += target
		}
		return m.shrinkage > 0, nil
	})
}

// bestShrinkage returns the sampling variance of the empirical covariance S over its squared distance from the target, and at most 1.
//
// The variance is the mean of |xx' - S|² over n, and that mean is the mean of |x|⁴ less |S|². So it needs only the rows' norms. The distance is
// summed entry by entry, since |S|² less the target's would cancel just where S is near the target. Both are in units of the trace
// of S, so that fourth powers stay in range.
func (m *LedoitWolfModel) bestShrinkage(ctx context.Context, rows *trainingRows) (float64, error) {
	trace := m.trace()
	if trace == 0 {
		return 0, nil
	}
	norms, err := rows.x.SquaredNorms(ops.Affine{Origin: m.location})
	if err != nil {
		return 0, err
	}
	fourthPowers := rows.Input.SideData.Total(sumOf(ctx, len(norms), func(row int) float64 {
		if share, norm := rows.Weights.At(row)/rows.weight, norms[row]/trace; share > 0 {
			return share * norm * norm
		}
		return 0
	}))
	target := 1 / float64(m.cols) // each of its diagonal entries, and also its squared norm
	distance := sumOf(ctx, m.cols, func(i int) (sum float64) {
		for j, v := range m.covariance[i*m.cols:][:m.cols] {
			if v /= trace; i == j {
				v -= target
			}
			sum += v * v
		}
		return sum
	})
	// This is only round-off if every row is one point or its reflection through the location, as two rows are.
	spread := fourthPowers - (distance + target)
	if err := cmp.Or(ctx.Err(), rows.Input.SideData.Err()); err != nil || distance == 0 || spread <= roundOff*(distance+target) {
		return 0, err
	}
	return min(spread/m.samples/distance, 1), nil
}

// sumOf adds n terms on all cores, in an order that does not depend on their number. The result means nothing if ctx has ended.
func sumOf(ctx context.Context, n int, term func(i int) float64) float64 {
	const block = 256 // short enough for a plain sum to keep 14 digits
	sums := make([]float64, parallel.CeilDiv(n, block))
	_ = parallel.Blocks(ctx, parallel.Workers(), n, 64*block, func(_, start, end int) {
		for ; start < end; start += block {
			var sum float64
			for i := start; i < min(start+block, end); i++ {
				sum += term(i)
			}
			sums[start/block] = sum
		}
	})
	return floats.SumCompensated(sums)
}

// Shrinkage returns the share of the covariance, from 0 to 1, that is the identity times the mean variance.
func (m *LedoitWolfModel) Shrinkage() float64 { return query.OrZero(m).shrinkage }
