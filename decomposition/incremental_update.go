package decomposition

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// update fills in a new model from an earlier one and some more rows.
type update struct {
	*IncrementalPCAModel
	ctx        context.Context
	p          estimator.Problem
	before     *IncrementalPCAModel // zero if there is none
	batchRows  int
	isWholeFit bool // so the components are wanted at once
}

func (u update) plan() (transformer.Plan, error) {
	p, wanted := u.p, u.settings.NComponents
	isFirst, count := u.before.rows == 0, cmp.Or(wanted, min(p.Rows, p.Cols))
	switch {
	case wanted > p.Cols:
		return transformer.Plan{}, &data.SettingError{Field: "NComponents", Value: wanted, Want: fmt.Sprintf("at most the %d columns of X", p.Cols)}
	case u.before.scatter.isKept() || isFirst && p.Cols <= maxExactColumns:
		return u.planSums(count), nil
	case isFirst && u.batchRows >= p.Rows && count < p.Rows:
		return u.planFor(p, count, func(x ops.Matrix) error { return u.solveFirstBatch(x, count, (*solver).decompose) }), nil
	case isFirst:
		return u.planTruncated(cmp.Or(wanted, min(count, u.batchRows))), nil
	case wanted != 0 && wanted != u.before.count:
		return transformer.Plan{}, &data.SettingError{Field: "NComponents", Value: wanted, Want: fmt.Sprintf("the previous model's, %d", u.before.count)}
	default:
		return u.planTruncated(u.before.count), nil
	}
}

// solveFirstBatch is PCA of the rows, which starts the history.
func (u update) solveFirstBatch(x ops.Matrix, count int, decompose func(*solver) ([]axis, float64, error)) error {
	s := &solver{Problem: u.p, ctx: u.ctx, x: x, centre: true, count: count}
	axes, rest, err := decompose(s)
	if err == nil {
		err = s.zeroRounding(axes)
	}
	if err != nil {
		return err
	}
	if u.history, err = (history{}).add(s.running(), s.countedRows(), s.Float32); err != nil {
		return err
	}
	return u.setPrincipalAxes(s, axes, rest, u.settings.Whiten)
}

// running returns the moments that a solver has measured.
func (s *solver) running() centred.Running {
	columns := centred.Columns{Mean: s.mean, Variance: hostmemory.Make[float64](s.Cols)}
	for col, scatter := range s.columnScatters {
		columns.Variance[col] = scatter / s.weight
	}
	return columns.Running(s.Weights.Unscale(s.weight))
}

// planSums is the plan of a model that keeps its scatter matrix.
func (u update) planSums(count int) transformer.Plan {
	if u.p.Rows < u.p.Cols {
		plan := u.planFor(u.p, count, u.addRows)
		plan.Work = dispatch.Work{Scan: dispatch.ScanOf(u.p.Shape) / 4, Syncs: 3}
		return plan
	}
	return u.planFor(u.p, count, func(x ops.Matrix) error {
		sums, err := centred.GramOf(x, centred.Request{Rows: u.p.Rows, Weights: u.p.Weights})
		if err != nil {
			return err
		}
		if u.isWholeFit { // which can read the rows again, to refine small components
			err = u.solveFirstBatch(x, count, func(s *solver) ([]axis, float64, error) { return s.solveGram(sums.Gram) })
			u.scatter = scatter{}.plusProducts(sums.Products, u.p.Weights, nil)
			return err
		}
		s := &solver{Problem: u.p, centre: true}
		if err := s.setGramMoments(sums.Gram); err != nil {
			return err
		}
		batch := s.running()
		if u.history, err = u.before.add(batch, s.countedRows(), s.Float32); err != nil {
			return err
		}
		between := u.before.betweenMeans(batch)
		floats.Scale(math.Sqrt(batch.Weights[0]), between)
		u.scatter = u.scatter.plusProducts(sums.Products, u.p.Weights, between)
		u.deferAxes()
		return nil
	})
}

// addRows adds a batch that has fewer rows than columns to the scatter.
func (u update) addRows(x ops.Matrix) error {
	weights, err := u.checkRows(x)
	if err != nil {
		return err
	}
	rows := hostmemory.Make[float64](u.p.Rows * u.p.Cols)
	if u.history, err = u.read(x, u.before.history, weights, 0, rows); err != nil {
		return err
	}
	if u.scatter, err = u.scatter.plusRows(u.ctx, rows, u.cols); err != nil {
		return err
	}
	if !u.isWholeFit {
		u.deferAxes()
		return nil
	}
	return u.findAxes(u.ctx, &u.projection, cmp.Or(u.settings.NComponents, u.p.Rows), u.settings.Whiten)
}

// checkRows refuses values that are not usable, and returns the weights of every rank's rows, or nil.
func (u update) checkRows(x ops.Matrix) (weights []float64, err error) {
	if _, err = x.Moments(nil, nil); err != nil || u.p.Weights == nil {
		return nil, err
	}
	return ranks.Concat(u.p.Input.SideData, "weights", u.p.Weights.Values, nil)
}

// betweenMeans returns the vector d for which the scatter of the rows so far and a batch together is the sum of theirs and w d d', where w is
// the batch's weight (Chan, Golub and LeVeque, 1979).
func (h history) betweenMeans(batch centred.Running) []float64 {
	between, factor := make([]float64, len(batch.Mean)), math.Sqrt(h.samples/(h.samples+batch.Weights[0]))
	for col := range h.seen.Mean {
		between[col] = factor * h.seen.Shift(batch, col)
	}
	return between
}

// read adds the rows from first on to a history. It fills out with as many vectors, whose outer products are what the rows add to the scatter:
// each row less the batch's mean, plus betweenMeans, times the root of its weight. The cross terms of those products sum to zero.
func (u update) read(x ops.Matrix, h history, allWeights []float64, first int, out []float64) (history, error) {
	cols := u.p.Cols
	list := make([]int, len(out)/cols)
	for i := range list {
		list[i] = first + i
	}
	var weights *ops.Weights
	counted := len(list)
	if allWeights != nil {
		own := allWeights[first:][:len(list)]
		if slices.Max(own) == 0 {
			return h, nil
		}
		weights, _ = ops.NewWeights(own, len(own)) // they were checked
		counted = weights.Positive
	}
	values, err := x.Gather(list)
	if err != nil {
		return h, err
	}
	onHost, err := backend.MatrixOnHost(u.ctx, matrix.HostOf(len(list), cols, cols, values))
	if err != nil {
		return h, err
	}
	s := &solver{Problem: estimator.Problem{Shape: matrix.Shape{Rows: len(list), Cols: cols}, Weights: weights}, x: onHost, centre: true}
	if err := s.measureColumns(); err != nil {
		return h, err
	}
	batch := s.running()
	between := h.betweenMeans(batch)
	floats.Sub(between, batch.Residual)
	s.eachAxis(len(list), func(row int) {
		root, to := math.Sqrt(weights.Unscale(weights.At(row))), out[row*cols:][:cols]
		for col, v := range values[row*cols:][:cols] {
			to[col] = root * (v - batch.Mean[col] + between[col])
		}
	})
	return h.add(batch, counted, u.p.Float32)
}

// planTruncated is the plan of a model that keeps only count components. The host reads the rows, and each batch is decomposed in a call of its own.
func (u update) planTruncated(count int) transformer.Plan {
	steps := func(ctx context.Context, p estimator.Problem, _ dispatch.Work, result **data.Matrix) error {
		var placement accel.Placement
		err := estimator.Solve(ctx, p, backend.Matrix().OnHost(), dispatch.Work{}, func(x ops.Matrix) error {
			weights, err := u.checkRows(x)
			u.history, u.components, u.singularValues = u.before.history, u.before.components, u.before.singularValues
			for first, end := 0, 0; first < p.Rows && err == nil; first = end {
				p.Report("fitting", first, p.Rows)
				// As in scikit-learn, a last batch of fewer than NComponents rows joins the one before.
				if end = first + min(u.batchRows, p.Rows); end+u.settings.NComponents > p.Rows {
					end = p.Rows
				}
				placement, err = u.truncate(x, weights, first, end, count)
			}
			return err
		})
		if u.placement = placement; err != nil || result == nil {
			return err
		}
		if *result = new(data.Matrix); p.Input.OwnRows() > 0 {
			*result, err = transformer.Map(ctx, p.Method, p.Input.Own, backend.Matrix(), count, p.Cols, u.project)
		}
		return err
	}
	return transformer.Plan{Steps: steps}
}

// truncate is the update of Ross, Lim, Lin and Yang (2008): the components, scaled by their singular values, stand in for the rows so far,
// and are decomposed together with the batch.
func (u update) truncate(x ops.Matrix, weights []float64, first, end, count int) (placement accel.Placement, err error) {
	cols := u.p.Cols
	shape := matrix.Shape{Rows: max(len(u.singularValues)+end-first, count), Cols: cols}
	stacked := hostmemory.Make[float64](shape.Rows * cols)
	for i, value := range u.singularValues {
		floats.ScaleTo(stacked[i*cols:][:cols], value, u.components[i*cols:][:cols])
	}
	if u.history, err = u.read(x, u.history, weights, first, stacked[len(u.components):][:(end-first)*cols]); err != nil || u.rows == 0 {
		return placement, err
	}
	var axes []axis
	input := matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(shape.Rows, cols, cols, stacked)))
	call := backend.Local(u.p.Method, input, fitWork(estimator.Problem{Shape: shape}, count))
	placement, err = backend.Run(u.ctx, call, backend.Matrix(), func(rows ops.Matrix) (err error) {
		axes, err = singularAxes(u.ctx, rows, shape, count)
		return err
	})
	if err != nil {
		return placement, err
	}
	s := u.solver(count)
	return placement, u.setAxesOfSums(s, axes, s.leftOut(axes), u.settings.Whiten)
}
