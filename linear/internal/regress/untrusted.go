package regress

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// heldRows is some rows, less the mean of the rest, with a solver for the rest.
type heldRows struct {
	Solver
	x, y [][]float64 // a list for each row
}

// replaceUntrusted finds the errors that the closed form could not. Leverages sum to at most the number of
// coefficients, so few rows have such errors. own has a list of this rank's errors for each penalty.
func (s Solver) replaceUntrusted(l2 []float64, own [][]float64) error {
	var found []float64 // for each such row: its number over all ranks, its weight, and its errors
	for row := range s.Targets.Rows {
		if slices.ContainsFunc(own, func(errors []float64) bool { return errors[row] == untrusted }) {
			found = append(found, float64(s.SideData.First()+row), s.Weights.At(row))
			for _, errors := range own {
				found = append(found, errors[row])
			}
		}
	}
	found, err := ranks.Concat(s.SideData, "untrusted rows", found, nil)
	if err != nil || len(found) == 0 {
		return err
	}
	s.logSlowPath("some rows have a leverage of nearly 1; fitting again without them", math.Inf(1))
	fields := lsq.Transpose(lsq.Split(found, len(found)/(2+len(l2))), 2+len(l2))
	rows, weights, errors := make([]int, len(fields[0])), fields[1], fields[2:]
	for j, row := range fields[0] {
		rows[j] = int(row)
	}
	if err := s.holdOutTogether(rows, weights, l2, errors); err != nil {
		return err
	}
	for j, row := range rows {
		if err := s.holdOutAlone(row, j, l2, errors); err != nil {
			return err
		}
		for i := 0; i < len(l2) && s.owns(row); i++ {
			own[i][row-s.SideData.First()] = errors[i][j]
		}
	}
	return nil
}

func (s Solver) owns(row int) bool {
	return row >= s.SideData.First() && row < s.SideData.First()+s.Targets.Rows
}

// hold makes a pass without the listed rows.
func (s Solver) hold(rows []int) (h heldRows, err error) {
	p, weights := s.Problem, hostmemory.Make[float64](s.Targets.Rows)
	for own := range weights {
		if _, held := slices.BinarySearch(rows, s.SideData.First()+own); !held {
			weights[own] = s.Weights.At(own)
		}
	}
	if p.Weights, err = s.SideData.NewWeights(weights); err != nil {
		return h, err
	}
	p.Keep = false // each would hold its device memory to the end
	if h.Solver, err = Open(s.ctx, s.m, p); err != nil {
		return h, err
	}
	x, err := s.m.Gather(rows)
	if err != nil {
		return h, err
	}
	y, err := s.GatherTargets(rows)
	if err != nil {
		return h, err
	}
	h.x, h.y = lsq.Split(x, len(rows)), lsq.Split(y, len(rows))
	for j := range rows {
		floats.Sub(floats.SubTo(h.x[j], h.x[j], h.xMean.Origin), h.xMean.Offset)
		floats.Sub(floats.SubTo(h.y[j], h.y[j], h.yMean.Origin), h.yMean.Offset)
	}
	return h, nil
}

// penalty converts an L2 penalty to the weights of the rest, which have a scale of their own.
func (h heldRows) penalty(l2 float64) float64 { return Scaled(lsq.Penalty{L2: l2}, h.Weights.Scale).L2 }

// residuals returns the held rows', for each target.
func (h heldRows) residuals(coef [][]float64) [][]float64 {
	residuals := lsq.Transpose(h.y, len(coef))
	for target, b := range coef {
		for j, x := range h.x {
			residuals[target][j] -= floats.Dot(b, x)
		}
	}
	return residuals
}

// holdOutAlone refits without one row, if any of its errors, which are at this place in each list, is still untrusted.
func (s Solver) holdOutAlone(row, place int, l2 []float64, errors [][]float64) error {
	held := sync.OnceValues(func() (heldRows, error) { return s.hold([]int{row}) })
	for i := range l2 {
		if errors[i][place] != untrusted {
			continue
		}
		h, err := held()
		if err != nil {
			return err
		}
		coef, err := h.ridge(h.penalty(l2[i]))
		if err != nil {
			return err
		}
		residuals := slices.Concat(h.residuals(coef)...)
		errors[i][place] = floats.Dot(residuals, residuals) / float64(len(coef))
	}
	return nil
}

// holdOutTogether saves a fit for each row, where it can. Given the fit to the rest, the held rows' residuals are a Gaussian
// process, whose leave-one-out errors have the dual's closed form (Rasmussen and Williams, 2006, section 5.4.2).
func (s Solver) holdOutTogether(rows []int, weights, l2 []float64, errors [][]float64) error {
	weighted := s.Rows
	if s.Weights != nil {
		weighted = s.Weights.Positive
	}
	if _, isTall := s.reduction.(*tall); !isTall || len(rows) == 1 || len(rows) >= weighted || len(rows) > 2*s.Shape.Cols {
		return nil
	}
	h, err := s.hold(rows)
	for i := 0; err == nil && i < len(l2); i++ {
		if slices.Contains(errors[i], untrusted) {
			err = h.leaveEachOut(weights, h.penalty(l2[i]), errors[i])
		}
	}
	return err
}

// leaveEachOut replaces the untrusted errors, unless the problem is too ill-conditioned.
func (h heldRows) leaveEachOut(weights []float64, l2 float64, errors []float64) error {
	const maxCondition = 1e12 // of the two systems together
	t := h.reduction.(*tall)
	e, err := t.equations(l2)
	if err != nil || !(e.Condition <= refinedCondition) {
		return err
	}
	defer e.Release()
	covariance, err := h.covariance(e, l2)
	if err != nil {
		return err
	}
	for j, weight := range weights {
		covariance[j][j] += 1 / (weight * h.Weights.Scale)
	}
	normal, err := lsq.NewNormal(h.ctx, covariance, hostmemory.Indices(len(weights)), 0, 0)
	if err != nil || !(normal.Condition*e.Condition <= maxCondition) {
		return err
	}
	defer normal.Release()
	coef, err := t.ridgeFrom(e, l2)
	if err != nil {
		return err
	}
	duals := slices.Concat(h.residuals(coef)...)
	whitening, err := normal.Whitening()
	if err = cmp.Or(err, normal.Solve(duals)); err != nil {
		return err
	}
	for j, column := range lsq.Transpose(whitening, len(weights)) {
		if diagonal := floats.Dot(column, column); errors[j] == untrusted {
			errors[j] = 0
			for at := j; at < len(duals); at += len(weights) {
				miss := duals[at] / diagonal
				errors[j] += miss * miss / float64(len(coef))
			}
		}
	}
	return nil
}

// covariance returns x' inverse x for each pair of held rows, with the intercept's share. Deflated equations leave out
// the directions in which the rest do not vary, where the inverse is that of the penalty.
func (h heldRows) covariance(e equations, l2 float64) ([][]float64, error) {
	inside, outside := h.x, lsq.Columns(len(h.x), 0)
	if e.null != nil {
		inside, outside = make([][]float64, len(h.x)), lsq.Columns(len(h.x), e.cols)
		varying := h.varying(l2)
		for j, x := range h.x {
			inside[j] = lsq.Scatter(lsq.Pick(x, varying), varying, e.cols)
			e.null.Remove(inside[j])
			floats.SubTo(outside[j], x, inside[j])
		}
	}
	solved, err := e.solve(inside)
	if err != nil {
		return nil, err
	}
	covariance := lsq.Columns(len(h.x), len(h.x))
	return covariance, lsq.Each(h.ctx, len(h.x), len(h.x)*e.cols, func(j int) {
		for k := range covariance[j] {
			covariance[j][k] = h.interceptVariance() + simd.Dot(inside[j], nil, solved[k]) + floats.Dot(outside[j], outside[k])/l2
		}
	})
}
