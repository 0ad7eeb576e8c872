package logistic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// A row is saturated if its probability is so near 0 or 1 that the objective cannot show its loss. If it is also an extreme
// outlier, it may still give nearly all of a coefficient's second derivative. Newton's steps along that coefficient are then
// tiny, and the search seems to have converged wherever it is.
const (
	saturation = 1e-13 // a loss, as a fraction of that of all the rows
	blocking   = 1e8   // the saturated rows' second derivative, over that of the others and the penalty
)

func (f *fit) isSaturated(uncertainty float64) bool { return uncertainty < saturation*float64(f.Rows) }

// isCertain reports whether a row is saturated in its own class.
func (f *fit) isCertain(proba []float64, row int) bool {
	classes := len(f.Shares)
	return f.isSaturated(complement(proba[row*classes:][:classes], int(f.Classes[row])))
}

// confirm checks a solution of p for coefficients that outliers have halted. If there are any, it solves p again without
// the rows that may be to blame. Where those are saturated then, they add nothing to the objective or its gradient, so that is the
// minimum. Any that are not are put back, as in an active-set method.
func (f *fit) confirm(p Problem, s Solution) (Solution, error) {
	if !f.probabilitiesFit() {
		s.Converged = false
		return s, nil
	}
	proba, suspect, err := f.suspects(s.Affine)
	if err != nil {
		return s, err
	}
	blocked, resolved, err := f.diagnose(s.Coef, proba)
	if err != nil || blocked == 0 && resolved {
		return s, err
	}
	count, err := f.countMarked(suspect)
	for err == nil && count > 0 {
		var relaxed Solution
		relaxed, err = f.solveWithout(p, suspect, s.Iterations)
		if s.Iterations = relaxed.Iterations; err != nil || !relaxed.Converged {
			s.Converged = false
			return s, err
		}
		if proba, err = f.probabilities(relaxed.Affine); err != nil {
			return s, err
		}
		for row := range suspect {
			suspect[row] = suspect[row] && f.isCertain(proba, row)
		}
		before := count
		if count, err = f.countMarked(suspect); count == before {
			return relaxed, err
		}
	}
	// The other rows would move the coefficients to where the outliers are misclassified. One coefficient is then rightly held
	// at zero. Several might do better by moving together, in a direction that round-off hides.
	s.Converged = s.Converged && resolved && blocked == 1 && f.outputs() == 1
	return s, err
}

// suspects returns the rows' probabilities, and marks the rows with weight that are certain, or whose scores are too large to compare.
func (f *fit) suspects(a ops.Affine) (proba []float64, marked []bool, err error) {
	const hugeScore = 1e9
	scores, err := f.matrix.Project(a)
	if err != nil {
		return nil, nil, err
	}
	for own := range slices.Chunk(scores, f.outputs()) {
		marked = append(marked, floats.Norm(own, math.Inf(1)) > hugeScore)
	}
	if proba, err = Probabilities(f.ctx, scores, len(f.Shares)); err != nil {
		return nil, nil, err
	}
	for row := range marked {
		marked[row] = f.Weights.At(row) > 0 && (marked[row] || f.isCertain(proba, row))
	}
	return proba, marked, nil
}

// diagnose returns how many coefficients have nearly all their second derivative from saturated rows. It also reports whether
// float64 resolves them all: an outlier's scores may differ so finely that a coefficient's last bit changes the objective.
func (f *fit) diagnose(coef, proba []float64) (blocked int, resolved bool, err error) {
	const ulp, visible = 0x1p-52, 1e-10
	classes, resolved := len(f.Shares), true
	for k := range f.outputs() {
		ofSaturated, ofOthers := make([]float64, len(f.Classes)), make([]float64, len(f.Classes))
		for row := range f.Classes {
			p, weights := proba[row*classes:][:classes], ofOthers
			uncertainty := p[k] * complement(p, k)
			if f.isSaturated(uncertainty) {
				weights = ofSaturated
			}
			weights[row] = f.Weights.At(row) * uncertainty
		}
		saturated, err := f.squares(ofSaturated)
		if err != nil {
			return 0, false, err
		}
		others, err := f.squares(ofOthers)
		if err != nil {
			return 0, false, err
		}
		for col := range f.Cols {
			// If only saturated rows have values in a column, there is nothing for them to block.
			rest, lastBit := others[col], ulp*coef[k*f.Cols+col]
			if rest > 0 && saturated[col] > blocking*(rest+f.L2) {
				blocked++
			}
			resolved = resolved && rest*lastBit*lastBit < visible
		}
	}
	return blocked, resolved, nil
}

// squares returns each column's weighted sum of squares about the origin, over the fit's total weight.
func (f *fit) squares(rowWeights []float64) ([]float64, error) {
	total := []float64{simd.Sum(rowWeights)}
	if err := ranks.Sum(f.SideData, "curvature", total, nil); err != nil || total[0] == 0 {
		return hostmemory.Make[float64](f.Cols), err
	}
	weights, err := f.SideData.NewWeights(rowWeights)
	if err != nil {
		return nil, err
	}
	moments, err := f.matrix.Moments(f.origin, weights)
	for col, square := range moments.Squares {
		moments.Squares[col] = weights.Unscale(square) / f.Weight
	}
	return moments.Squares, err
}

// countMarked returns how many rows are marked, on all ranks.
func (f *fit) countMarked(marked []bool) (int, error) {
	count := []float64{0}
	for _, is := range marked {
		if is {
			count[0]++
		}
	}
	err := ranks.Sum(f.SideData, "suspect rows", count, nil)
	return int(count[0]), err
}

// solveWithout solves p with no weight on the omitted rows, in the steps that remain after done. Its count of steps includes
// those. It does not converge if a class would be left with no rows.
func (f *fit) solveWithout(p Problem, omitted []bool, done int) (s Solution, err error) {
	values, totals := make([]float64, len(omitted)), make([]float64, len(p.Shares))
	for row, class := range p.Classes {
		if !omitted[row] {
			values[row] = p.Weights.At(row)
			totals[class] += values[row]
		}
	}
	if err := ranks.Sum(p.SideData, "class weights", totals, nil); err != nil || slices.Min(totals) == 0 || done >= p.MaxIter {
		return Solution{Iterations: done}, err
	}
	weights, err := p.SideData.NewWeights(values)
	if err != nil {
		return s, err
	}
	total, rest := floats.SumCompensated(totals), p
	floats.Scale(1/total, totals)
	rest.Weights, rest.Weight, rest.Shares = weights, total*weights.Scale, totals
	rest.L1, rest.L2 = p.L1*p.Weight/total, p.L2*p.Weight/total
	rest.MaxIter, rest.Report = p.MaxIter-done, func(more int) { p.Report(done + more) }
	s, err = rest.Solve(f.ctx, f.matrix)
	s.Iterations += done
	return s, err
}
