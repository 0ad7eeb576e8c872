package kmeans

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/topk"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Farthest is a two-level selection. The count farthest rows lie in the count groups of consecutive rows that have the
// greatest maxima, so only those groups are downloaded. Their size balances the two downloads.
func (l *lloyd) Farthest(count int) ([]ops.Ranked, error) {
	const rankedBytes = 24
	size := max(1, int(math.Sqrt(float64(l.BlockRows)/float64(count))/2))
	groups, distances, ranking := parallel.CeilDiv(l.BlockRows, size), l.scratch, topk.New(count) // the scratch is idle once a block is labelled
	var maximaOnDevice, list, taken cuda.Ptr
	defer l.s.Free(launch.Slab{
		launch.Array(&maximaOnDevice, 8*groups), launch.Array(&list, rankedBytes*count), launch.Array(&taken, rankedBytes*count*size),
	}.Alloc(l.s))
	maxima, rows := make([]float64, groups), make([]ops.Ranked, count*size)
	err := l.eachLabelled(func(b input.Block, labels cuda.Ptr) {
		maxima := maxima[:parallel.CeilDiv(b.Rows, size)]
		l.ownDistances(b, l.weights, l.centers.values, labels, distances)
		launchGroupMaxima(l.s, launch.Warps(len(maxima), blockWarps), groupMaximaArgs{Distances: distances, Count: b.Rows, Size: size, Maxima: maximaOnDevice})
		_ = gpu.Get(l.s, maxima, maximaOnDevice) // a failure sticks to the session
		best := topk.New(count)
		for group, key := range maxima {
			best.Offer(ops.Ranked{Row: group, Key: key})
		}
		listed := best.Best()
		if len(listed) == 0 {
			return
		}
		l.s.Upload(list, gpu.Dense(listed))
		rows := rows[:len(listed)*size]
		launchTakeGroups(l.s, launch.GridStride(l.s, len(rows)),
			takeGroupsArgs{Distances: distances, Labels: labels, Count: b.Rows, Size: size, Groups: list, Listed: len(listed), Out: taken})
		_ = gpu.Get(l.s, rows, taken)
		for _, far := range rows {
			far.Row += b.First
			ranking.Offer(far)
		}
	})
	return ranking.Best(), err
}
