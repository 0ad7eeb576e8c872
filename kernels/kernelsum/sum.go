package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// summer is the scratch memory for weighted sums over a fixed number of references.
type summer struct {
	k        *Kernel
	w        ops.KernelWeights
	step     int // the most queries in a launch
	partials partialsParam
	starts   cuda.Ptr // each group's first piece
	tiled    cuda.Ptr // the weights
}

const octet = 8 // the outputs of one product

// newSummer prepares for sums of up to so many queries. It does not read w.Values.
func (k *Kernel) newSummer(mostQueries, references int, w ops.KernelWeights) *summer {
	pieces, starts := w.Pieces(nil, references), make([]int, w.Groups()+1)
	for i, piece := range pieces {
		starts[piece.Group+1] = i + 1
	}
	mostQueries = parallel.RoundUp(max(mostQueries, 1), tileQueries)
	octets, lanes := parallel.CeilDiv(w.Outputs, octet), parallel.CeilDiv(min(w.Outputs, octet), 2)
	each := 16 * len(pieces) * octets * lanes
	step := k.launchQueries(mostQueries, each, k.QueryCost(references, w.Outputs))
	return &summer{
		k: k, w: w, step: step, starts: gpu.Put(k.s, starts), tiled: k.s.Alloc(8 * octet * octets * parallel.RoundUp(max(references, 1), panelRows)),
		partials: partialsParam{Values: k.s.Alloc(min(step, mostQueries) * each), Pieces: gpu.Put(k.s, pieces), Count: len(pieces), Outputs: w.Outputs, Lanes: lanes},
	}
}

func (s *summer) free() { s.k.s.Free(s.starts, s.tiled, s.partials.Values, s.partials.Pieces) }

// run writes queries x groups x outputs sums. weights is references x outputs, in float64. firstQuery is the number of the first
// query, for OffDiagonal.
func (s *summer) run(out input.OutputParam, firstQuery int, queries, references Rows, weights cuda.Ptr) {
	const share = 64 // of the octets, for one warp. More outputs have too few pieces to fill the device
	session, width := s.k.s, s.w.Width()
	launchKernelsumTileWeights(session, launch.GridStride(session, (references.Count+1)*parallel.RoundUp(s.w.Outputs, octet)),
		kernelsumTileWeightsArgs{Weights: weights, References: references.Count, Outputs: s.w.Outputs, Out: s.tiled})
	for first, part := range queries.parts(s.step) {
		diagonal := -1
		if s.w.OffDiagonal {
			diagonal = s.w.FirstQuery + firstQuery + first
		}
		run := max(1, s.partials.Count/s.k.wantedParts(part.Count))
		grid := tileGrid(part.Count, parallel.CeilDiv(s.partials.Count, run))
		grid.BlocksY = parallel.CeilDiv(s.w.Outputs, share*octet)
		launchKernelsumPieces(session, grid, kernelsumPiecesArgs{
			K: s.k.Param(), A: part.Param(), B: references.Param(), TiledWeights: s.tiled, Run: run, Share: share, Diagonal: diagonal, Partials: s.partials,
		})
		launchKernelsumTotals(session, launch.GridStride(session, part.Count*width), kernelsumTotalsArgs{
			Partials: s.partials, Starts: s.starts, Queries: part.Count, Groups: s.w.Groups(), Out: out,
		})
		out.Values = out.Values.Add((8 >> out.IsFloat32) * part.Count * width)
	}
}
