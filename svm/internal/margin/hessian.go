package margin

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/columns"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// curvature is the weighted sum of z z' over some rows z = (x, InterceptScaling). It is held as their scatter about their mean, plus
// weight mean mean', since that second term can be so large that the sum would lose the first.
type curvature struct {
	scatter *newton.Matrix // of the columns of x; perhaps only its diagonal
	mean    []float64      // of z
	weight  float64
}

// survey checks the rows, and finds what every search starts from.
func (f *fit) survey() error {
	stats, err := centred.ColumnsOf(f.all.matrix, f.Rows, f.Weights)
	if err != nil {
		return err
	}
	f.origin, f.variances, f.unit, f.lightest = stats.Origin, stats.Variance, f.meanDistance(stats.Weight), f.lightestWeight()
	mean, squares := stats.Values(), floats.ScaleTo(hostmemory.Make[float64](f.Cols), stats.Weight, stats.Variance)
	for col, sum := range squares {
		// One row has much of the column's scatter, which is far above the penalty, so the Hessian depends on whether its loss is curved.
		peak := max(stats.Max[col]-mean[col], mean[col]-stats.Min[col])
		f.outliers = f.outliers || peak*peak > max(sum/16, 1e6*f.Strength) && peak*peak*stats.Weight > 64*sum
	}
	switch {
	case f.byColumns && f.Sparse:
		rows, err := f.Columns(hostmemory.Indices(f.Cols))
		if err == nil {
			f.columns, _ = columns.Split(rows, hostmemory.Make[float64](f.Cols))
		}
		return err
	case f.byRows && f.factors:
		return nil
	case !f.factors:
		f.first = f.newCurvature(f.raised(squares, f.Rows), mean, stats.Weight)
		return nil
	case f.stride > 1:
		if f.first, err = f.sampledCurvature(squares, stats.Weight); f.first != nil || err != nil {
			return err
		}
		f.stride = 1
	}
	f.first, err = f.sumCurvature(f.all, true)
	return err
}

// meanDistance returns the fit's unit, given the total weight.
func (f *fit) meanDistance(weight float64) float64 {
	wanted := &f.Margins[0].Rest
	if math.IsInf(wanted.Low, -1) { // classes, whose intervals end at 1 and -1
		return 1
	}
	sum := newton.SweepSums(len(f.Targets), 1, func(start, end int, sums []float64) {
		for row := start; row < end; row++ {
			sums[0] += f.Weights.At(row) * math.Abs(wanted.Excess(-f.Targets[row]))
		}
	})[0]
	if f.SideData != nil {
		sum = f.SideData.Total(sum)
	}
	return max(sum/weight, 1e-150)
}

// sampledCurvature estimates that of all the rows from one in each stride, chosen alike however ranks share them. It returns nil if the
// sample is unlike the whole, whose scatter has this diagonal.
func (f *fit) sampledCurvature(squares []float64, weight float64) (*curvature, error) {
	first := f.SideData.First()
	rows, count, err := f.list(f.all, func(row int) bool { return rng.SplitMix64(0, uint64(first+row))%uint64(f.stride) == 0 })
	if err != nil || !f.canTake(f.all, count) {
		return nil, err
	}
	sample, release, err := f.all.take(rows, count)
	defer release()
	if err != nil {
		return nil, err
	}
	c, err := f.sumCurvature(sample, true)
	if err != nil {
		return nil, err
	}
	floats.Scale(weight/c.weight, c.scatter.Values)
	c.weight = weight
	for col, square := range squares {
		if sampled := c.scatter.Diagonal(col); !(sampled >= square/2 && sampled <= 2*square) {
			return nil, nil
		}
	}
	return c, nil
}

// isCurved reports whether a loss has a second derivative at a score. One that is outside its interval only by round-off has none.
func isCurved(m *ops.Margin, wanted *ops.ScoreRange, score float64) bool {
	excess := math.Abs(wanted.Excess(score))
	return excess <= m.Width && (excess > 1e-14*math.Abs(score) || wanted.Low == wanted.High)
}

// toKink returns the distance from a score to the nearer end of its interval.
func toKink(wanted *ops.ScoreRange, score float64) float64 {
	return min(math.Abs(score-wanted.Low), math.Abs(score-wanted.High))
}

// curvedRows lists the rows whose loss has a second derivative at x.
func (s *search) curvedRows(l *smooth, x []float64) (rows []int, count int, err error) {
	scores, err := s.scores(l.subset, x)
	if err != nil {
		return nil, 0, err
	}
	return s.list(l.subset, func(row int) bool {
		wanted := l.margin.Of(l.Classes, row)
		return wanted.Weight > 0 && isCurved(&l.margin, wanted, scores[row])
	})
}

// curvatureAt returns the Hessian of a loss, over the greater weight of its two intervals.
func (s *search) curvatureAt(l *smooth, x []float64) (*curvature, error) {
	m, greater := &l.margin, max(l.margin.Own.Weight, l.margin.Rest.Weight)
	rows, count, err := s.curvedRows(l, x)
	if err != nil || count == 0 {
		return s.damped(s.newCurvature(hostmemory.Make[float64](s.Cols), s.origin, 0)), err
	}
	curved := l.subset
	var weights []float64
	weigh := func(i int) float64 { return l.Weights.At(rows[i]) * (m.Of(l.Classes, rows[i]).Weight / greater) }
	if s.factored && s.canTake(curved, count) {
		var release func()
		curved, release, err = curved.take(rows, count)
		defer release()
		if err == nil {
			weights = hostmemory.Make[float64](len(rows))
			err = parallel.Each(s.ctx, len(rows), func(i int) { weights[i] = weigh(i) })
		}
	} else {
		weights = hostmemory.Make[float64](l.own())
		err = parallel.Each(s.ctx, len(rows), func(i int) { weights[rows[i]] = weigh(i) })
	}
	if err != nil {
		return nil, err
	}
	curved.Weights, curved.count = &ops.Weights{Values: weights, Scale: 1}, count
	c, err := s.sumCurvature(curved, s.factored)
	if err != nil {
		return nil, err
	}
	return s.damped(c), nil
}

// damped adds a tiny multiple of a typical row. Along a direction that no curved row has, a weak penalty would ask for a step so long that no
// line search could come back from it.
func (f *fit) damped(c *curvature) *curvature {
	const trace = 1e-13
	if f.outliers { // whose variances are not typical
		return c
	}
	stride := 1
	if len(c.scatter.Values) > f.Cols {
		stride += f.Cols
	}
	for col, variance := range f.variances {
		c.scatter.Values[col*stride] += trace * variance
	}
	c.weight += trace
	return c
}

// sumCurvature makes one pass over some rows, for their whole scatter or its diagonal.
func (f *fit) sumCurvature(r subset, whole bool) (*curvature, error) {
	total := newton.SweepSums(r.own(), 1, func(start, end int, sums []float64) {
		for row := start; row < end; row++ {
			sums[0] += r.Weights.At(row)
		}
	})
	if err := ranks.Sum(f.SideData, "curved weight", total, nil); err != nil {
		return nil, err
	}
	var sums, scatter []float64
	if whole {
		grams, err := r.matrix.Gram(ops.GramRequest{Origin: f.origin, Weights: r.Weights})
		if err != nil {
			return nil, err
		}
		sums, scatter = grams[0].Sums, grams[0].Products
		for col, sum := range sums {
			row := scatter[col*f.Cols:][:f.Cols]
			row[col] *= 1 + 0x1p-48 // or the round-off of centring could leave it indefinite
			simd.AddScaled(row, -sum/total[0], sums)
		}
	} else {
		moments, err := r.matrix.Moments(f.origin, r.Weights)
		if err != nil {
			return nil, err
		}
		sums, scatter = moments.Sums, moments.Squares
		for col, sum := range sums {
			scatter[col] = max(scatter[col]-sum*(sum/total[0]), 0)
		}
		scatter = f.raised(scatter, r.count)
	}
	return f.newCurvature(scatter, floats.AddScaledTo(sums, f.origin, 1/total[0], sums), total[0]), nil
}

// raised returns the diagonal that best stands for the scatter of so many rows.
func (f *fit) raised(squares []float64, rows int) []float64 {
	if !f.L1 {
		lsq.RaiseDiagonal(squares, rows)
	}
	return squares
}

func (f *fit) newCurvature(scatter, mean []float64, weight float64) *curvature {
	return &curvature{&newton.Matrix{Size: f.Cols, Values: scatter}, append(slices.Clip(mean), f.InterceptScaling), weight}
}
