package forest

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// MaxWeight bounds the rows, the draws of a bootstrap sample, and the sum of a tree's weights before they are rounded.
const MaxWeight = 1 << 30

// weigh says how each tree gets its rows' weights, and returns their sum. As in scikit-learn, a bootstrap sample draws rows
// in proportion to their weights, and each draw then counts 1.
func (f *Fit) weigh(p *ops.ForestProblem) (total int64, err error) {
	if p.Rows >= MaxWeight {
		return 0, fmt.Errorf("%w: X has %d rows, and a forest takes fewer than %d", data.ErrInvalidInput, p.Rows, MaxWeight)
	}
	sum, weights := float64(p.Rows), f.scaledWeights()
	if weights != nil {
		sum = floats.SumCompensated(weights)
		if slices.Min(weights) == slices.Max(weights) {
			weights = nil
		}
	}
	switch {
	case !f.NoBootstrap:
		p.Aliases = aliases(weights, sum)
		p.Draws, err = f.draws(p.Rows, f.Weights.Unscale(sum))
		return int64(p.Draws), err
	case weights == nil:
		return int64(p.Rows), nil
	case p.Classes == 0: // the bits of a sum are shared between weights and targets
		p.Weights, total = fixedPoint(weights, min(MaxWeight, float64(p.Rows)*0x1p16)/sum)
	default:
		p.Weights, total = fixedPoint(weights, MaxWeight/sum)
	}
	return total, nil
}

func (f *Fit) scaledWeights() []float64 {
	if f.Weights == nil {
		return nil
	}
	weights := make([]float64, len(f.Weights.Values))
	for row := range weights {
		weights[row] = f.Weights.At(row)
	}
	return weights
}

// draws returns the size of a bootstrap sample, where a fraction is of the total weight.
func (s *Settings) draws(rows int, weight float64) (int, error) {
	switch draws := s.SampleFraction * weight; {
	case s.MaxSamples > 0:
		return s.MaxSamples, nil
	case s.SampleFraction == 0:
		return rows, nil
	case draws <= MaxWeight:
		return max(int(draws), 1), nil
	default:
		return 0, &data.SettingError{Field: "SampleFraction", Value: s.SampleFraction,
			Want: fmt.Sprintf("small enough to draw at most %d rows, since it is a fraction of the total weight, %g", MaxWeight, weight)}
	}
}

// fixedPoint rounds weights to integers, by a power of two that is at most maxScale. It takes the least that makes them whole, if
// there is one, so that whole weights act exactly as repeated rows. No positive weight becomes zero.
func fixedPoint(weights []float64, maxScale float64) (rounded []int32, total int64) {
	lowest := 0
	for _, w := range weights {
		if w > 0 {
			lowest = min(lowest, exact.LowestBit(w))
		}
	}
	scale, rounded := math.Ldexp(1, min(math.Ilogb(maxScale), -lowest)), make([]int32, len(weights))
	for row, w := range weights {
		if w > 0 {
			rounded[row] = max(int32(math.Round(w*scale)), 1)
			total += int64(rounded[row])
		}
	}
	return rounded, total
}

// aliases builds Walker's alias table by the method of Vose (1991), or none for no weights. A row of no weight is never drawn.
func aliases(weights []float64, sum float64) []ops.Alias {
	if weights == nil {
		return nil
	}
	table, shares, heaviest := make([]ops.Alias, len(weights)), make([]float64, len(weights)), int32(floats.MaxIdx(weights))
	var light, heavy []int32
	for row, w := range weights {
		// What round-off leaves unpaired keeps this entry.
		if table[row].Other = heaviest; w > 0 {
			table[row].Other = int32(row)
		}
		if shares[row] = w / sum * float64(len(weights)); shares[row] < 1 {
			light = append(light, int32(row))
		} else {
			heavy = append(heavy, int32(row))
		}
	}
	for len(light) > 0 && len(heavy) > 0 {
		row, other := light[len(light)-1], heavy[len(heavy)-1]
		table[row], light = ops.Alias{Keep: uint32(shares[row] * 0x1p32), Other: other}, light[:len(light)-1]
		if shares[other] -= 1 - shares[row]; shares[other] < 1 {
			light, heavy = append(light, other), heavy[:len(heavy)-1]
		}
	}
	return table
}
