package metrics

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// tile is how many rows are compared with each other row while it is in cache.
const tile = 32

// overPairs dispatches a score that measures every pair of the rows of x.
func overPairs[S any](ctx context.Context, function string, x *data.Matrix, opts []data.FitOption, measure func(matrix.Host, data.FitOptions) (S, error)) (score S, err error) {
	given := data.Options(opts...)
	switch {
	case given.Communicator != nil:
		return score, ranks.ErrRefused
	case given.Weights != nil:
		return score, invalid("it does not weigh rows; leave out WithWeights")
	}
	_, err = backend.Run(ctx, backend.Call{Method: function, Input: ranks.Alone(x)}, backend.HostOnly(), func(host matrix.Host) (err error) {
		if err = valid.Check("X", host); err == nil {
			score, err = measure(host, given)
		}
		return err
	})
	return score, err
}

// eachTile visits the tiles in parallel. To report progress from this goroutine it takes them in batches.
func eachTile(ctx context.Context, rows int, given data.FitOptions, visit func(start, end int)) error {
	batch := rows
	if given.Progress != nil {
		batch = 8 * tile * parallel.Workers()
	}
	for first := 0; first < rows; first += batch {
		count := min(batch, rows-first)
		if err := parallel.Blocks(ctx, parallel.Workers(), count, tile, func(_, start, end int) { visit(first+start, first+end) }); err != nil {
			return err
		}
		given.Report("measuring", first+count, rows)
	}
	return nil
}

func rowNumbers(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// pairwise is a copy of some rows, for measuring every pair.
type pairwise struct {
	matrix.Host
	metric   ops.Metric
	zeroNorm []bool // the rows that have no direction under the cosine
}

func newPairwise(host matrix.Host, order []int, metric ops.Metric) *pairwise {
	s := &pairwise{matrix.HostOf(host.Rows, host.Cols, host.Cols, host.Gather(order)), metric, make([]bool, host.Rows)}
	if metric == ops.Cosine {
		for i := range s.Rows {
			scale := simd.InverseNorm(s.row(i))
			floats.Scale(scale, s.row(i))
			s.zeroNorm[i] = scale == 0
		}
	} else if greatest := floats.Norm(s.Float64s, math.Inf(1)); greatest > 0 && greatest < 1 {
		// Neither score depends on the unit, and the squares of tiny differences underflow.
		floats.Scale(math.Ldexp(1, min(-math.Ilogb(greatest), 1000)), s.Float64s)
	}
	return s
}

func (s *pairwise) row(i int) []float64 { return s.Float64s[i*s.Cols:][:s.Cols] }

// key is that of [ops.Metric], but zero from a row to itself.
func (s *pairwise) key(i, j int) float64 {
	switch {
	case i == j:
		return 0
	case s.metric == ops.Euclidean:
		return simd.SquaredDistance(s.row(i), s.row(j))
	case s.metric == ops.Manhattan:
		return simd.AbsoluteDistance(s.row(i), s.row(j))
	case s.metric == ops.InnerProduct:
		return 0 - simd.Dot(s.row(i), nil, s.row(j))
	case s.zeroNorm[i] || s.zeroNorm[j]:
		return 1
	default:
		return simd.SquaredDistance(s.row(i), s.row(j)) / 2
	}
}

// scan visits every row in order, with its keys from a tile of rows. It stops if ctx ends.
func (s *pairwise) scan(ctx context.Context, start, end int, visit func(row int, keys []float64)) {
	keys, rowsPerCheck := make([]float64, end-start), max(1, 1<<16/(s.Cols+16))
	for first := 0; first < s.Rows && ctx.Err() == nil; first += rowsPerCheck {
		for row := first; row < min(first+rowsPerCheck, s.Rows); row++ {
			for i := range keys {
				keys[i] = s.key(start+i, row)
			}
			visit(row, keys)
		}
	}
}
