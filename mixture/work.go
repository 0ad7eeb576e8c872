package mixture

import (
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The expected size of each call, from which the dispatcher chooses a back end.

// triangleWork is the product of so many rows with a triangle, or the sum of one, which a GPU takes in squares of this side.
func triangleWork(rows float64, cols, side int) dispatch.Work {
	padded := float64(parallel.RoundUp(cols, side))
	flops := rows * float64(cols) * float64(cols+1)
	return dispatch.Work{ProductFlops: flops, PaddingFlops: rows*padded*(padded+float64(side)) - flops}
}

// scoringWork is one pass that scores the rows, and takes the softmax.
func (t CovarianceType) scoringWork(x matrix.Shape, components int) dispatch.Work {
	const softmaxFlops = 40
	rows, pairs := float64(x.Rows), float64(x.Rows)*float64(components)
	work := dispatch.Work{
		Scan: dispatch.Scan(x.Rows, x.Cols), ExactFlops: pairs * (softmaxFlops + 3*float64(x.Cols)),
		Syncs: 3, TransferBytes: 8 * float64(components) * float64(x.Cols+t.blockSize(x.Cols)),
	}
	switch t {
	case Full:
		return work.Plus(triangleWork(pairs, x.Cols, 8))
	case Tied:
		return work.Plus(triangleWork(rows, x.Cols, 8))
	default:
		return work
	}
}

func (s *GaussianMixture) work(x matrix.Shape, runs int) dispatch.Work {
	const usualIterations, responsibleComponents = 10, 4 // for a typical row
	pairs, side := float64(x.Rows)*float64(min(s.NComponents, responsibleComponents)), 32
	if x.Cols <= 16 {
		side = 16
	}
	step := s.CovarianceType.scoringWork(x, s.NComponents).Plus(dispatch.Work{ExactFlops: 4 * pairs * float64(x.Cols)})
	if s.CovarianceType == Full {
		step = step.Plus(triangleWork(pairs, x.Cols, side))
	}
	return step.Times(1 + float64(runs)*float64(1+min(*s.MaxIter, usualIterations)))
}
