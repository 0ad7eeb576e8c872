package regress

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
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
	if err := s.replaceUntrusted(sorted, own); err != nil {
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
