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

// tile is how many rows share each reading of the others.
const tile = 32

// overPairs dispatches a score that measures every pair of the rows of x.
func overPairs(ctx context.Context, function string, x *data.Matrix, opts []data.FitOption, score func(matrix.Host, data.FitOptions) error) error {
	given := data.Options(opts...)
	switch {
	case given.Communicator != nil:
		return ranks.ErrRefused
	case given.Weights != nil:
		return invalid("it does not weigh rows; leave out WithWeights")
	}
	_, err := backend.Run(ctx, backend.Call{Method: function, Input: ranks.Alone(x)}, backend.HostOnly(), func(host matrix.Host) error {
		if err := valid.Check("X", host); err != nil {
			return err
		}
		return score(host, given)
	})
	return err
}

// eachTile visits the tiles in parallel. To report progress from this goroutine it takes them in waves.
func eachTile(ctx context.Context, rows int, given data.FitOptions, visit func(start, end int)) error {
	wave := rows
	if given.Progress != nil {
		wave = 8 * tile * parallel.Workers()
	}
	for first := 0; first < rows; first += wave {
		count := min(wave, rows-first)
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

// space is a copy of some rows, for measuring every pair.
type space struct {
	matrix.Host
	metric ops.Metric
	blank  []bool // the rows that have no direction
}

func newSpace(host matrix.Host, order []int, metric ops.Metric) *space {
	s := &space{matrix.HostOf(host.Rows, host.Cols, host.Cols, host.Gather(order)), metric, make([]bool, host.Rows)}
	if metric == ops.Cosine {
		for i := range s.Rows {
			scale := simd.InverseNorm(s.row(i))
			floats.Scale(scale, s.row(i))
			s.blank[i] = scale == 0
		}
	} else if greatest := floats.Norm(s.Float64s, math.Inf(1)); greatest > 0 && greatest < 1 {
		// Neither score depends on the unit, and tiny differences have no squares.
		floats.Scale(math.Ldexp(1, min(-math.Ilogb(greatest), 1000)), s.Float64s)
	}
	return s
}

func (s *space) row(i int) []float64 { return s.Float64s[i*s.Cols:][:s.Cols] }

// key is that of [ops.Metric], but zero from a row to itself.
func (s *space) key(i, j int) float64 {
	switch {
	case i == j:
		return 0
	case s.metric == ops.Euclidean:
		return simd.SquaredDistance(s.row(i), s.row(j))
	case s.metric == ops.Manhattan:
		return simd.AbsoluteDistance(s.row(i), s.row(j))
	case s.metric == ops.InnerProduct:
		return 0 - simd.Dot(s.row(i), nil, s.row(j))
	case s.blank[i] || s.blank[j]:
		return 1
	default:
		return simd.SquaredDistance(s.row(i), s.row(j)) / 2
	}
}

// sweep visits every row in order, with its keys from a tile of rows. It stops if ctx ends.
func (s *space) sweep(ctx context.Context, start, end int, visit func(row int, keys []float64)) {
	keys, between := make([]float64, end-start), max(1, 1<<16/(s.Cols+16))
	for first := 0; first < s.Rows && ctx.Err() == nil; first += between {
		for row := first; row < min(first+between, s.Rows); row++ {
			for i := range keys {
				keys[i] = s.key(start+i, row)
			}
			visit(row, keys)
		}
	}
}
