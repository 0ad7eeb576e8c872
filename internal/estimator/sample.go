package estimator

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Sample is the method Sample of a density model with so many columns. Once the arguments are checked it calls prepare, whose result
// draws one row into x, from any goroutine. A seed gives the same rows on any number of cores, and a longer sample begins with them.
func Sample(ctx context.Context, method string, rows, cols int, seed uint64, prepare func() func(random *rand.Rand, row int, x []float64)) (x *mat.Dense, err error) {
	const blockRows = 256
	err = hostmemory.Catch(func() error {
		switch {
		case cols == 0:
			return data.ErrNotFitted
		case ctx == nil:
			return valid.ErrNilContext
		}
		if err := valid.Within("rows", rows, 1, math.MaxInt32); err != nil {
			return err
		}
		if err := valid.HostResult(matrix.Shape{Rows: rows, Cols: cols}); err != nil {
			return err
		}
		x = mat.NewDense(rows, cols, hostmemory.Make[float64](rows*cols))
		draw := prepare()
		return parallel.Blocks(ctx, parallel.Workers(), rows, blockRows, func(_, start, end int) {
			random := rand.New(rand.NewPCG(seed, rng.SplitMix64(seed, uint64(start))))
			for row := start; row < end; row++ {
				draw(random, row, x.RawRowView(row))
			}
		})
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return x, nil
}
