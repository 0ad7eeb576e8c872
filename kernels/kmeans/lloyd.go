package kmeans

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// lloyd is the state of Lloyd's algorithm. It keeps labels for one block. Where that is all the rows they last from
// step to step, and only the rows that change cluster are summed again; streamed rows are labelled and summed afresh.
type lloyd struct {
	*rows
	clusters              int
	weights               *input.Weights
	centers, proposed     centerSet
	quantizedCenters      distance.Centers
	storage               cuda.Ptr // of the first centres, the labels and the scratch
	labels, scratch       cuda.Ptr // of argmin. The scratch has 8 bytes for each row, and 8 more
	labellings, nextCheck int      // how many there have been, and after how many to check how well the filter works
	manyAmbiguous         bool     // whether a check has found many rows ambiguous
	known                 cuda.Ptr // where every row's label under the centres is, or zero
	ahead                 bool     // whether labels belong to the proposal, and not to the centres

	// From the first step on:
	sums   *clusterSums
	summed cuda.Ptr // the cluster that each row is counted in

	hostCenters hostCenters
}

var _ ops.PartialLloyd = (*lloyd)(nil)

func (r *rows) Lloyd(centers []float64, weights *ops.Weights) ops.Lloyd {
	l := &lloyd{rows: r, clusters: len(centers) / r.Cols, weights: r.NewWeights(weights)}
	l.storage = launch.Slab{
		launch.Array(&l.centers.values, 8*len(centers)), launch.Array(&l.centers.copies, l.clusters), launch.Array(&l.proposed.copies, l.clusters),
		launch.Array(&l.labels, labelBytes(l.BlockRows)), launch.Array(&l.scratch, 8*(r.BlockRows+1)),
	}.Alloc(r.s)
	r.quantizer.Reserve(&l.quantizedCenters, l.clusters)
	r.s.Fill(l.labels, 0, labelBytes(l.BlockRows))
	l.MoveTo(centers)
	return l
}

// eachLabelled visits the blocks, with their nearest centres.
func (l *lloyd) eachLabelled(visit func(b input.Block, labels cuda.Ptr)) error {
	if l.clusters == 1 {
		l.known = l.labels
	}
	if l.known != 0 {
		return l.eachQuantized(func(b input.Block) { visit(b, l.known) })
	}
	l.quantizeCenters(l.centers)
	if l.IsWhole() {
		l.known = l.labels
	}
	return l.eachQuantized(func(b input.Block) {
		l.argmin(b, l.centers)
		visit(b, l.labels)
	})
}

// labelAhead speculatively queues the labelling under the proposal, which is nearly always wanted next.
// The device then has work while the host decides whether to go on.
func (l *lloyd) labelAhead() {
	l.known, l.ahead = l.summed, true
	l.quantizeCenters(l.proposed)
	l.argmin(l.All(), l.proposed)
}

func (l *lloyd) Step() (ops.Proposal, error) {
	lookAhead := l.sums != nil && l.IsWhole() && l.clusters > 1 // not on a first step, which may well be the only one
	if err := l.sum(); err != nil {
		return ops.Proposal{}, err
	}
	l.proposed.hasCopies = false
	return l.sums.means(l.centers.values, l.proposed.values, func() {
		if lookAhead {
			l.labelAhead()
			l.hostCenters.prepare(l.clusters * l.Cols)
		}
	})
}

func (l *lloyd) Sums() (ops.ClusterSums, error) {
	if err := l.sum(); err != nil {
		return ops.ClusterSums{}, err
	}
	return l.sums.download()
}

func (l *lloyd) MoveTo(centers []float64) {
	l.s.Upload(l.centers.values, gpu.Dense(centers))
	l.excludeCopies(&l.centers, centers)
	l.known = 0
}

// sum labels the rows, and brings the sums up to date.
func (l *lloyd) sum() error {
	if l.clusters > 1 { // one cluster usually only measures the variance for a tolerance, and its labels are not wanted
		l.hostLabels = preparedLabels(l.hostLabels, l.Rows, l.clusters)
	}
	afresh := l.sums == nil || !l.IsWhole()
	if l.sums == nil {
		magnitudes, err := l.Magnitudes()
		if err != nil {
			return err
		}
		l.sums = newClusterSums(l.s, l.clusters, l.Cols, max(l.BlockRows, l.clusters), ops.SumWindow(magnitudes, l.Shape, l.weights.Host),
			launch.Slab{launch.Array(&l.summed, labelBytes(l.BlockRows)), launch.Array(&l.proposed.values, 8*l.clusters*l.Cols)})
	} else if afresh {
		l.s.Fill(l.sums.limbs, 0, l.sums.bytes())
	}
	return l.eachLabelled(func(b input.Block, labels cuda.Ptr) {
		if afresh {
			l.s.Fill(l.summed, 0xff, labelBytes(l.BlockRows))
		}
		l.sums.move(b, l.weights.Param(b), l.summed, labels)
	})
}

// Relocate moves the rows in the sums, takes the means, and moves them back.
func (l *lloyd) Relocate(moves []ops.Relocation) (ops.Proposal, error) {
	defer l.sums.relocate(moves, l.GatherOnDevice(rowsOf(moves)), l.weights.Host)()
	l.ahead = false
	proposal, err := l.sums.means(l.centers.values, l.proposed.values, func() {})
	if err == nil && len(moves) > 1 && robust.RepaysCopies(l.clusters, l.Rows) {
		means := hostmemory.Make[float64](l.clusters * l.Cols)
		err = gpu.Get(l.s, means, l.proposed.values)
		l.excludeCopies(&l.proposed, means)
	}
	return proposal, err
}

func (l *lloyd) Accept() {
	if l.centers, l.proposed, l.known = l.proposed, l.centers, 0; l.ahead {
		l.known, l.ahead = l.labels, false
	}
}

func (l *lloyd) Assignment(wanted ops.Wanted) (outcome ops.Assignment, err error) {
	sum := newInertiaSum(l.s)
	defer l.s.Free(sum)
	err = l.eachLabelled(func(b input.Block, labels cuda.Ptr) {
		weights := l.weights.Param(b)
		addInertia := func() {
			if wanted.Inertia {
				launchInertia(l.s, launch.GridStride(l.s, b.Rows*launch.QuadThreads),
					inertiaArgs{Rows: b.Param(), Weights: weights, Centers: l.centers.values, Labels: labels, Window: windowOf(exact.Everything), Limbs: sum})
			}
		}
		if !wanted.Labels {
			addInertia()
			return
		}
		l.hostLabels = preparedLabels(l.hostLabels, l.Rows, l.clusters)
		outcome.Labels = l.hostLabels.fetch(l.s, b, labels, l.scratch, addInertia)
	})
	if err == nil {
		err = getInertia(l.s, sum, wanted, &outcome)
	}
	return outcome, err
}

func (l *lloyd) Centers() ([]float64, error) {
	return l.hostCenters.fetch(l.s, l.centers.values, l.clusters*l.Cols)
}

func (l *lloyd) Close() {
	l.s.Free(l.weights.Memory(), l.storage)
	l.quantizedCenters.Free(l.s)
	if l.sums != nil {
		l.sums.free()
	}
}
