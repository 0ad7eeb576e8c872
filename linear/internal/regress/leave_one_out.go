package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
)

// A ridge fitted without row i misses it by r / (1 - h), where r is its residual and h its leverage in the fit to all the
// rows (Rifkin and Lippert, "Notes on regularized least squares", 2007).
const (
	leastComplement = 1e-8 // the least 1 - h that is trusted; below it the subtraction has cancelled most digits
	untrusted       = -1.0 // in place of such a row's error
)

// LeaveOneOutErrors returns, for each L2 penalty and then each row, the squared error on that row of a fit to the others,
// averaged over the targets. If pooled is set, it returns only the rows' weighted mean for each penalty.
func (s Solver) LeaveOneOutErrors(l2 []float64, pooled bool) (errors []float64, err error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(l2)))
	var own [][]float64
	for len(own) < len(sorted) {
		found, err := s.leaveOneOut(sorted[len(own):])
		if err != nil {
			return nil, err
		}
		own = append(own, found...)
	}
	if err := s.refitUntrusted(sorted, own); err != nil {
		return nil, err
	}
	for _, penalty := range l2 {
		i, _ := slices.BinarySearch(sorted, penalty)
		values := own[i]
		if pooled {
			values = []float64{0}
			for row, squared := range own[i] {
				values[0] += s.Weights.At(row) / s.weight * squared
			}
			err = ranks.Sum(s.SideData, "errors", values, nil)
		} else {
			values, err = ranks.Concat(s.SideData, "errors", values, nil)
		}
		if err != nil {
			return nil, err
		}
		errors = append(errors, values...)
	}
	if !valid.Finite(errors...) {
		return nil, valid.ErrOverflow
	}
	return errors, nil
}

// refitUntrusted finds the errors that the closed form could not, by fitting without each such row. Leverages sum to at
// most the number of coefficients, so there are few.
func (s Solver) refitUntrusted(l2 []float64, own [][]float64) error {
	var pairs []int // of a row among those of all ranks, and a penalty
	for row := range s.Targets.Rows {
		for i, errors := range own {
			if errors[row] == untrusted {
				pairs = append(pairs, s.SideData.First()+row, i)
			}
		}
	}
	pairs, err := s.SideData.ConcatInts("untrusted rows", pairs)
	if err != nil || len(pairs) == 0 {
		return err
	}
	s.logSlowPath("some rows have a leverage of nearly 1; fitting again without each", math.Inf(1))
	var without Solver
	for at := 0; at < len(pairs); at += 2 {
		row, i := pairs[at], pairs[at+1]
		if at == 0 || row != pairs[at-2] {
			if without, err = s.withoutRow(row); err != nil {
				return err
			}
		}
		squared, err := without.errorOn(row, l2[i]*without.Weights.Scale)
		if err != nil {
			return err
		}
		if row -= s.SideData.First(); row >= 0 && row < len(own[i]) {
			own[i][row] = squared
		}
	}
	return nil
}

func (s Solver) withoutRow(row int) (_ Solver, err error) {
	p, weights := s.Problem, make([]float64, s.Targets.Rows)
	for own := range weights {
		if s.SideData.First()+own != row {
			weights[own] = s.Weights.At(own)
		}
	}
	if p.Weights, err = s.SideData.NewWeights(weights); err != nil {
		return Solver{}, err
	}
	p.Keep = false // each would hold its device memory to the end
	return Open(s.ctx, s.m, p)
}

// errorOn fits a ridge, and returns its squared error on one row, averaged over the targets.
func (s Solver) errorOn(row int, l2 float64) (mean float64, _ error) {
	coef, err := s.ridge(Scaled(lsq.Penalty{L2: l2}, 1).L2)
	if err != nil {
		return 0, err
	}
	x, err := s.m.Gather([]int{row})
	if err != nil {
		return 0, err
	}
	y, err := s.GatherTargets([]int{row})
	if err != nil {
		return 0, err
	}
	floats.Sub(x, s.xMean.Origin)
	for target, bias := range s.bias(coef, s.yMean.Offset) {
		residual := y[target] - s.yMean.Origin[target] - bias - floats.Dot(coef[target], x)
		mean += residual * residual / float64(len(y))
	}
	return mean, nil
}
