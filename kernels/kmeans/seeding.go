package kmeans

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// seeding is the state of k-means++ on rows that are whole. seeding.cu explains its passes.
type seeding struct {
	*rows
	weights       *input.Weights
	nearest       cuda.Ptr // each row's squared distance to the centres so far
	pool          cuda.Ptr // the candidate centres, in float64
	quantizedPool distance.QuantizedCentersParam
	flags, gains  cuda.Ptr
}

func (r *rows) Seeding(first []float64, weights *ops.Weights) (ops.Seeding, error) {
	if !r.IsWhole() {
		host, err := r.onHost()
		if err != nil {
			return nil, err
		}
		return host.Seeding(first, weights)
	}
	k := &seeding{rows: r, weights: r.NewWeights(weights), pool: gpu.Put(r.s, first), nearest: r.s.Alloc(8 * r.Rows)}
	k.flags, k.gains = r.s.Alloc(8*distance.Tiles(r.Rows)*ops.MaxPool), r.s.Alloc(8*ops.MaxPool)
	k.quantizedPool = distance.NewCenters(r.s, ops.MaxPool, r.Cols)
	r.ownDistances(r.All(), k.weights, k.pool, 0, k.nearest)
	return k, r.s.Err()
}

func (k *seeding) masses(scale float64) massesParam {
	return massesParam{Nearest: k.nearest, Count: k.Rows, Weights: k.weights.Param(k.All()), Scale: scale}
}

func (k *seeding) Peak() (float64, error) {
	peak, found := make([]float64, 1), k.s.Zeroed(8)
	defer k.s.Free(found)
	launchPeakMass(k.s, launch.GridStride(k.s, parallel.CeilDiv(k.Rows, 16)), peakMassArgs{Masses: k.masses(1), Peak: found})
	err := gpu.Get(k.s, peak, found)
	return peak[0], err
}

const blockWarps = launch.BlockThreads / launch.WarpThreads

func (k *seeding) Masses(scale float64) ([]uint64, error) {
	totals := make([]uint64, parallel.CeilDiv(k.Rows, ops.MassBlock))
	out := k.s.Alloc(8 * len(totals))
	defer k.s.Free(out)
	launchBlockMasses(k.s, launch.Warps(len(totals), blockWarps), blockMassesArgs{Masses: k.masses(scale), Totals: out})
	return totals, gpu.Get(k.s, totals, out)
}

func (k *seeding) Locate(scale float64, targets []ops.Target) ([]ops.Located, error) {
	found := make([]ops.Located, len(targets))
	list, out := gpu.Put(k.s, targets), k.s.Alloc(len(gpu.Bytes(found)))
	defer k.s.Free(list, out)
	launchLocateTargets(k.s, launch.Warps(len(targets), 1), locateTargetsArgs{Masses: k.masses(scale), Targets: list, Found: out})
	return found, gpu.Get(k.s, found, out)
}

func (k *seeding) Prefilter(pool []float64) error {
	k.s.Free(k.pool)
	k.pool = gpu.Put(k.s, pool)
	k.s.Fill(k.gains, 0, 8*ops.MaxPool)
	k.quantizer.Centers(&k.quantizedPool, k.pool, len(pool)/k.Cols)
	grid, split := distance.Grid(k.Rows, k.quantizedPool)
	launcher := distance.ByChunks(k.quantizedPool.Chunks, launchPrefilter1, launchPrefilter2, launchPrefilter3, launchPrefilter4, launchPrefilterWide)
	launcher(k.s, grid, prefilterArgs{
		Rows: k.quantized.Slice(0, k.Rows), Pool: k.quantizedPool, Split: split, Nearest: k.nearest, Scale: k.quantizer.Scale, Flags: k.flags,
	})
	return k.s.Err()
}

// measuringGrid sizes the grid that measures the flagged rows of some candidates. Where the rows are too few
// to fill the device at 32 tiles a warp, several warps share them.
func (k *seeding) measuringGrid(candidates int) (cuda.Grid, poolParam) {
	const maxSharers = 64
	groups, room := parallel.CeilDiv(distance.Tiles(k.Rows), launch.WarpThreads), max(1, 64*k.s.Device().Multiprocessors/candidates)
	sharers := 1
	for sharers < maxSharers && 2*sharers*groups <= room {
		sharers *= 2
	}
	grid := launch.Warps(groups*sharers, blockWarps)
	grid.Blocks *= candidates
	return grid, poolParam{Candidates: k.pool, Flags: k.flags, Sharers: sharers}
}

func (k *seeding) Gains(scale float64, candidates []int) ([]uint64, error) {
	var set [2]uint64
	for _, c := range candidates {
		set[c/64] |= 1 << (c % 64)
	}
	grid, pool := k.measuringGrid(len(candidates))
	launchCandidateGains(k.s, grid, candidateGainsArgs{
		Rows: k.All().Param(), Masses: k.masses(scale), Pool: pool, Set: candidateSetParam{Low: set[0], High: set[1]}, Totals: k.gains,
	})
	var totals [ops.MaxPool]uint64
	err := gpu.Get(k.s, totals[:], k.gains)
	gains := make([]uint64, len(candidates))
	for i, c := range candidates {
		gains[i] = totals[c]
	}
	return gains, err
}

func (k *seeding) Choose(candidate int) error {
	grid, pool := k.measuringGrid(1)
	launchChooseCandidate(k.s, grid, chooseCandidateArgs{Rows: k.All().Param(), Nearest: k.nearest, Pool: pool, Candidate: candidate})
	return k.s.Err()
}

func (k *seeding) Close() {
	k.s.Free(k.weights.Memory(), k.nearest, k.flags, k.pool, k.gains)
	k.quantizedPool.Free(k.s)
}
