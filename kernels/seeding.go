package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

type seeding struct {
	*rows
	weights            *blockWeights
	nearest, flags     cuda.Ptr
	candidates, totals cuda.Ptr
	pool               *packedCenters
}

func (r *rows) Seeding(first []float64, weights *ops.Weights) (ops.Seeding, error) {
	if !r.whole() {
		host, err := r.onHost()
		if err != nil {
			return nil, err
		}
		return host.Seeding(first, weights)
	}
	s := &seeding{rows: r, weights: r.newWeights(weights), candidates: gpu.Put(r.s, first), nearest: r.s.Alloc(8 * r.Rows)}
	s.flags, s.totals = r.s.Alloc(8*tilesOf(r.Rows)*ops.MaxPool), r.s.Alloc(8*ops.MaxPool)
	s.pool = r.newPackedCenters(ops.MaxPool)
	ownDistances(r.s, r.all(), s.weights.of(r.all()), s.candidates, 0, s.nearest)
	return s, r.s.Err()
}

func (s *seeding) masses(scale float64) fields {
	return fields{s.nearest, s.Rows, s.weights.of(s.all()), scale}
}

func (s *seeding) Peak() (float64, error) {
	peak, found := make([]float64, 1), s.s.Zeroed(8)
	defer s.s.Free(found)
	spread(s.s, kernel(&seedingImage, "peak_mass"), parallel.CeilDiv(s.Rows, 16), s.masses(1), found)
	err := gpu.Get(s.s, peak, found)
	return peak[0], err
}

func (s *seeding) Masses(scale float64) ([]uint64, error) {
	totals := make([]uint64, parallel.CeilDiv(s.Rows, ops.MassBlock))
	out := s.s.Alloc(8 * len(totals))
	defer s.s.Free(out)
	s.s.Launch(kernel(&seedingImage, "block_masses"), parallel.CeilDiv(len(totals)*warpThreads, blockThreads), blockThreads,
		s.masses(scale), out)
	return totals, gpu.Get(s.s, totals, out)
}

func (s *seeding) Locate(scale float64, targets []ops.Target) ([]ops.Located, error) {
	found := make([]ops.Located, len(targets))
	list, out := gpu.Put(s.s, targets), s.s.Alloc(len(gpu.Bytes(found)))
	defer s.s.Free(list, out)
	s.s.Launch(kernel(&seedingImage, "locate"), len(targets), warpThreads, s.masses(scale), list, out)
	return found, gpu.Get(s.s, found, out)
}

func (s *seeding) Prefilter(pool []float64) error {
	s.s.Free(s.candidates)
	s.candidates = gpu.Put(s.s, pool)
	s.s.Fill(s.totals, 0, 8*ops.MaxPool)
	s.packCenters(s.pool, s.candidates, len(pool)/s.Cols)
	s.sweep(&seedingImage, "scout", s.all(), s.pool, s.nearest, s.frame.scale, s.flags)
	return s.s.Err()
}

// measuringGrid sizes the grid that measures the flagged rows of some candidates. Where the rows are too few
// to fill the device at 32 tiles a warp, several warps share them.
func (s *seeding) measuringGrid(candidates int) (blocks int, pool fields) {
	const blockWarps, mostSharers = blockThreads / warpThreads, 64
	groups, room := parallel.CeilDiv(tilesOf(s.Rows), warpThreads), max(1, 64*s.s.Device().Multiprocessors/candidates)
	sharers := 1
	for sharers < mostSharers && 2*sharers*groups <= room {
		sharers *= 2
	}
	return candidates * parallel.CeilDiv(groups*sharers, blockWarps), fields{s.candidates, s.flags, sharers}
}

func (s *seeding) Gains(scale float64, candidates []int) ([]uint64, error) {
	var set [2]uint64
	for _, c := range candidates {
		set[c/64] |= 1 << (c % 64)
	}
	blocks, pool := s.measuringGrid(len(candidates))
	s.s.Launch(kernel(&seedingImage, "gains"), blocks, blockThreads, s.all().fields(), s.masses(scale), pool, fields{set[0], set[1]}, s.totals)
	var totals [ops.MaxPool]uint64
	err := gpu.Get(s.s, totals[:], s.totals)
	gains := make([]uint64, len(candidates))
	for i, c := range candidates {
		gains[i] = totals[c]
	}
	return gains, err
}

func (s *seeding) Choose(candidate int) error {
	blocks, pool := s.measuringGrid(1)
	s.s.Launch(kernel(&seedingImage, "choose"), blocks, blockThreads, s.all().fields(), s.nearest, pool, candidate)
	return s.s.Err()
}

func (s *seeding) Close() {
	s.s.Free(s.weights.values, s.nearest, s.flags, s.candidates, s.totals)
	s.pool.free(s.s)
}
