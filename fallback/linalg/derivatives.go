package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// differentiate returns the weighted loss of some rows, and replaces their outputs by its derivatives.
func differentiate(w *workspace, o *ops.Objective, rows interval, z []float64) float64 {
	losses, tails := resized(&w.terms, rows.len()), resized(&w.tails, rows.len())
	switch o.Kind {
	case ops.Squared:
		squaredLoss(losses, simd.Packed(z, o.Outputs), o, rows.start)
	case ops.Logistic:
		logisticLoss(losses, tails, z, o.Classes[rows.start:rows.end])
	default:
		multinomialLoss(losses, tails, simd.Packed(z, o.Outputs), o.Classes[rows.start:rows.end])
	}
	if o.Weights != nil {
		for i, weight := range w.weightsOf(o.Weights, rows) {
			row := z[i*o.Outputs:][:o.Outputs]
			if weight == 0 { // its outputs may have overflowed
				losses[i] = 0
				clear(row)
			}
			losses[i] *= weight
			for j := range row {
				row[j] *= weight
			}
		}
	}
	var value float64
	for _, v := range losses {
		value += v
	}
	return value
}

func squaredLoss(losses []float64, z block64, o *ops.Objective, first int) {
	for i := range losses {
		row, sum := z.Row(i), 0.0
		for j := range row {
			row[j] -= o.Targets.At(first+i, j) - o.TargetOrigin[j]
			sum += row[j] * row[j]
		}
		losses[i] = sum / 2
	}
}

// logisticLoss evaluates log(1 + exp(t)) as max(t, 0) + log1p(exp(-|t|)), which cannot overflow.
func logisticLoss(losses, tails, z []float64, classes []int32) {
	for i, v := range z {
		tails[i] = -math.Abs(v)
	}
	simd.Exp(tails)
	for i, tail := range tails {
		// Signs are random, so these choose by index rather than by a branch.
		sign := [2]float64{1, -1}[classes[i]&1]
		t := sign * z[i]
		correct := math.Float64bits(t) >> 63
		losses[i], z[i] = [2]float64{t, 0}[correct], sign*[2]float64{1, tail}[correct]/(1+tail)
	}
	simd.Log1p(tails)
	floats.Add(losses, tails)
}

// multinomialLoss is the softmax cross-entropy, by log-sum-exp. It sums the wrong classes' terms by
// themselves, since near certainty p - 1 would cancel the digits that matter.
func multinomialLoss(losses, tails []float64, z block64, classes []int32) {
	for i, class := range classes {
		row := z.Row(i)
		peak := row[0]
		for _, v := range row[1:] {
			peak = max(peak, v)
		}
		losses[i] = peak - row[class]
		for j := range row {
			row[j] -= peak
		}
	}
	simd.Exp(z.Values)
	for i, class := range classes {
		row := z.Row(i)
		own, others := row[class], 0.0
		row[class] = 0
		for _, v := range row {
			others += v
		}
		row[class], tails[i] = -others, others+(own-1)
		share := 1 / (others + own)
		for j := range row {
			row[j] *= share
		}
	}
	simd.Log1p(tails)
	floats.Add(losses, tails)
}
