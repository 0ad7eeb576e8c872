package regress

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// wide solves data with more columns than rows in the dual, so that memory is linear in the columns.
type wide struct {
	*summary
	y         []float64
	all       *subset
	products  func() ([]float64, error)  // of the rows, about the origin
	gathered  func() ([]float64, error)  // the rows themselves
	equations func() (lsq.System, error) // calls system the first time
	level     float64                    // the eigenvalue that system gives to the null direction that centring leaves

	// For the iterative route.
	ranges []float64                // of each column's values, with zero among them if the fit is uncentred
	sparse map[int]lsq.SparseColumn // the columns of the working sets; nil on the wide route
}

func openWide(s *summary) (*wide, error) {
	columns, err := centred.ColumnsOf(s.m, s.Rows, s.Weights)
	if err = cmp.Or(err, centred.CheckTargets(s.Targets)); err != nil {
		return nil, err
	}
	s.weight, s.xMean, s.underflow = columns.Weight, columns.Mean, columns.Underflow
	s.squares = floats.ScaleTo(hostmemory.Make[float64](s.Shape.Cols), s.weight, columns.Variance)
	if s.Uncentred {
		for col, mean := range columns.Values() {
			columns.Min[col], columns.Max[col] = min(columns.Min[col], 0), max(columns.Max[col], 0)
			s.squares[col] += s.weight * mean * mean
			s.underflow = cmp.Or(s.underflow, centred.CheckSquares("X", col, s.squares[col], mean))
		}
		s.xMean = centred.Mean{Origin: hostmemory.Make[float64](s.Shape.Cols), Offset: hostmemory.Make[float64](s.Shape.Cols)}
	}
	if !valid.Finite(s.squares...) {
		return nil, valid.ErrOverflow
	}
	w := &wide{
		summary: s, y: s.Targets.Gather(hostmemory.Indices(s.Rows)), ranges: floats.SubTo(columns.Max, columns.Max, columns.Min),
		products: sync.OnceValues(func() ([]float64, error) { return s.m.RowProducts(s.xMean.Origin) }),
		gathered: sync.OnceValues(func() ([]float64, error) { return s.m.Gather(hostmemory.Indices(s.Rows)) }),
	}
	w.all, w.equations = w.without(0, 0), sync.OnceValues(w.system)
	for target, y := range w.all.targets {
		origin, offset := w.all.mean(w.y, target, s.Targets.Cols)
		s.yMean.Origin, s.yMean.Offset = append(s.yMean.Origin, origin), append(s.yMean.Offset, offset)
		err = cmp.Or(err, centred.CheckSquares("y", target, floats.Dot(y, y), floats.Norm(y, math.Inf(1))))
	}
	return w, err
}

// combine returns, for each vector, that combination of its subset's centred and weighted rows. It is one pass.
func (w *wide) combine(subsets []*subset, vectors [][]float64) ([][]float64, error) {
	factors := hostmemory.Make[float64](w.Rows * len(vectors))
	for j, s := range subsets {
		for i, factor := range s.factors(vectors[j]) {
			factors[s.rows[i]*len(vectors)+j] = factor
		}
	}
	sums, err := w.m.Combine(w.xMean.Origin, factors)
	return lsq.Split(sums, len(vectors)), err
}

func (w *wide) targetCorrelations() ([]float64, error) {
	sums, err := w.combine([]*subset{w.all}, w.all.targets[:1])
	return sums[0], err
}

// dual is a subset's rows, centred and weighted, as their products with each other and with the held rows.
type dual struct {
	*subset
	gram, heldProducts [][]float64
}

func newDual(s *subset, products []float64, rows int) dual {
	once, _ := s.part(products, rows) // double centring: the second call does the other side
	flat := slices.Concat(once...)
	d := dual{subset: s}
	d.gram, d.heldProducts = s.part(flat, len(s.rows))
	if s.uncentred {
		return d
	}
	diagonal := hostmemory.Make[float64](len(s.rows))
	for i, row := range s.rows {
		diagonal[i] = products[row*(rows+1)]
	}
	level := s.level(diagonal)
	for i, row := range d.gram {
		floats.AddScaled(row, level*s.roots[i]/s.weight, s.roots)
	}
	return d
}

// level returns a typical eigenvalue of the dual matrix, given the rows' squared norms. Centring leaves a null direction
// that no target lies along, and filling it with this keeps the matrix nonsingular.
func (s *subset) level(squares []float64) float64 {
	return cmp.Or(floats.Dot(s.weights, squares)/float64(len(s.rows)), 1)
}

// system returns the dual equations of all the rows, without their penalty. It is newDual as an update of rank two,
// which a device can make.
func (w *wide) system() (s lsq.System, err error) {
	s = lsq.System{Chosen: w.all.rows, Roots: w.all.roots}
	if keeper, ok := w.m.(ops.Keeper); ok && w.Keep {
		s.Gram, err = keeper.KeepRowProducts(w.xMean.Origin)
	}
	if err == nil && s.Gram == nil {
		var products []float64
		products, err = w.products()
		s.Gram = linalg.OnHost(w.ctx, lsq.Split(products, w.Rows))
	}
	if err != nil || w.Uncentred {
		return s, err
	}
	defer s.Gram.Release()
	shares := lsq.Scatter(w.all.weights, w.all.rows, w.Rows)
	floats.Scale(1/w.all.weight, shares)
	diagonal, err := s.Gram.Diagonal(w.all.rows)
	if err != nil {
		return s, err
	}
	shift, err := s.Gram.Multiply(shares)
	if err != nil {
		return s, err
	}
	w.level = w.all.level(diagonal)
	floats.AddConst(-(floats.Dot(shares, shift)+w.level/w.all.weight)/2, shift)
	ones := slices.Repeat([]float64{-1}, w.Rows)
	s.Gram, err = s.Gram.Plus(slices.Concat(ones, shift), slices.Concat(shift, ones))
	return s, err
}

// solveDual returns the dual coefficients of each target, or nil if the condition number is beyond the limit.
func solveDual(s lsq.System, targets [][]float64, limit float64) (duals [][]float64, _ *lsq.Normal, err error) {
	normal, err := s.Factor()
	if err != nil || !(normal.Condition <= limit) {
		return nil, normal, err
	}
	flat := slices.Concat(targets...)
	return lsq.Split(flat, len(targets)), normal, normal.Solve(flat)
}

// columns returns subset.part of a copy of the rows, for when their products have this condition number.
func (w *wide) columns(s *subset, condition float64) (fitted, held [][]float64, _ error) {
	if err := w.checkCopy(); err != nil {
		return nil, nil, err
	}
	w.logSlowPath("the rows are dependent or nearly so; factoring them on the CPU", condition)
	values, err := w.gathered()
	if err != nil {
		return nil, nil, err
	}
	fitted, held = s.part(values, w.Shape.Cols)
	return fitted, held, nil
}

// rankRows factors a copy of the rows, and returns the held part of each column too.
func (w *wide) rankRows(s *subset, l2, condition float64) (*lsq.Ranked, [][]float64, error) {
	columns, held, err := w.columns(s, condition)
	if err != nil {
		return nil, nil, err
	}
	ranked, err := w.rank(lsq.Root{Columns: columns, Targets: s.targets}, l2)
	return ranked, held, err
}

func (w *wide) ridge(l2 float64) ([][]float64, error) {
	system, err := w.equations()
	if err != nil {
		return nil, err
	}
	system.L2 = l2
	duals, normal, err := solveDual(system, w.all.targets, refinedCondition)
	if err != nil {
		return nil, err
	}
	defer normal.Release()
	if duals != nil && !w.roundingMatters(l2, normal.Condition) {
		return w.fromDuals(duals, normal, l2)
	}
	ranked, _, err := w.rankRows(w.all, l2, normal.Condition)
	if err != nil {
		return nil, err
	}
	return ranked.Solve(w.ctx, l2)
}

// roundingMatters reports whether columns that vary only by rounding could be what makes the rows independent.
func (w *wide) roundingMatters(l2, condition float64) bool {
	rest := hostmemory.Clone(w.squares)
	for _, col := range w.varying(l2) {
		rest[col] = 0
	}
	return condition*floats.SumCompensated(rest) > 1e-9*floats.SumCompensated(w.squares)
}

// fromDuals returns the primal coefficients, with iterative refinement if the products lost digits.
func (w *wide) fromDuals(duals [][]float64, normal *lsq.Normal, l2 float64) ([][]float64, error) {
	subsets := slices.Repeat([]*subset{w.all}, len(duals))
	coef, err := w.combine(subsets, duals)
	if err != nil || normal.Condition <= directCondition {
		return coef, err
	}
	w.logSlowPath("the rows are ill-conditioned; refining from the residuals", normal.Condition)
	for pass, done := 0, false; !done && pass < maxRefinements; pass++ {
		predicted, err := w.m.Project(ops.Affine{Origin: w.xMean.Origin, Coef: slices.Concat(coef...), Bias: make([]float64, len(coef))})
		if err != nil {
			return nil, err
		}
		steps, _ := w.all.part(predicted, len(coef))
		for target, step := range steps {
			floats.SubTo(step, w.all.targets[target], step)
			floats.AddScaled(step, -l2, duals[target])
			if err := normal.Solve(step); err != nil {
				return nil, err
			}
			floats.Add(duals[target], step)
		}
		if steps, err = w.combine(subsets, steps); err != nil {
			return nil, err
		}
		done = true
		for target, step := range steps {
			floats.Add(coef[target], step)
			done = done && refinementDone(normal.Condition, floats.Norm(step, 2), floats.Norm(coef[target], 2))
		}
	}
	return coef, nil
}

func (w *wide) ridgeErrors(l2 []float64) ([][]float64, error) {
	products, err := w.products()
	if err != nil {
		return nil, err
	}
	errors := lsq.Columns(len(w.FoldEnds), len(l2))
	for fold, s := range w.folds() {
		d, conditions, errs := newDual(s, products, w.Rows), make([]float64, len(l2)), make([]error, len(l2))
		err := lsq.Each(w.ctx, len(l2), w.Rows*w.Rows*16, func(i int) {
			duals, normal, err := solveDual(lsq.System{Gram: linalg.OnHost(w.ctx, d.gram), Chosen: hostmemory.Indices(len(d.rows)), L2: l2[i]}, d.targets, pathCondition)
			if errs[i] = err; err == nil {
				errors[fold][i], conditions[i] = s.heldError(d.heldProducts, duals), normal.Condition
			}
		})
		if err = cmp.Or(err, cmp.Or(errs...)); err == nil && floats.Max(conditions) > pathCondition {
			err = w.errorsByQR(s, l2, conditions, errors[fold])
		}
		if err != nil {
			return nil, err
		}
	}
	return errors, nil
}

// errorsByQR finds, by factoring the rows themselves, the errors for which their products were too ill-conditioned.
func (w *wide) errorsByQR(s *subset, l2, conditions, errors []float64) error {
	ranked, held, err := w.rankRows(s, 1, floats.Max(conditions))
	for i := 0; err == nil && i < len(l2); i++ {
		if conditions[i] > pathCondition {
			var coef [][]float64
			coef, err = ranked.Solve(w.ctx, l2[i])
			errors[i] = s.heldError(held, coef)
		}
	}
	return err
}
