package ivf

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

const (
	// A batch takes at most maxScratchBytes, and a twelfth of the device. Each reads the codes again, so larger ones are faster.
	maxScratchBytes = 6 << 30
	recordBytes     = 16 // of a probe, a pair or a panel
	maxStagedChunks = 12 // which lets four blocks of the scan share a Hopper multiprocessor
)

// search is one call's queries, and the scratch memory for a batch of them.
type search struct {
	*Index
	ops.Probe
	s       *gpu.Session
	queries *input.Source
	own     bool
	scope   scope
	batch   int

	storage                               cuda.Ptr
	uploaded, factors, embedded, unusable cuda.Ptr
	candidates                            cuda.Ptr
	centers, probes                       probesParam
	pairs                                 pairsParam
}

// newSearch takes the scratch memory. results adds the caller's own arrays for a batch.
func (x *Index) newSearch(s *gpu.Session, queries *matrix.Storage, p ops.Probe, results func(batch int) launch.Slab) (_ *search, err error) {
	q := &search{Index: x, Probe: p, s: s, own: queries == nil, scope: x.all}
	if q.Budget = min(q.Budget, math.MaxUint32); q.own {
		queries = x.rows
	}
	if q.queries, err = input.InPlace(s, queries); err != nil {
		return nil, err
	}
	if p.Scope.Allowed != nil {
		q.scope = scope{}
		q.scope.measure(x, p.Scope)
	}
	q.centers.MaxProbes, q.centers.MaxTiles = x.groups.Lists, x.groups.tiles()
	q.probes.MaxProbes, q.probes.MaxTiles = q.scope.bounds(&x.fine, q.Budget)

	const sampled = 1 << 10
	fitting := max(1, sampled*min(maxScratchBytes, s.Device().Memory/12)/q.arrays(sampled).Bytes())
	even := parallel.CeilDiv(q.queries.Rows, parallel.CeilDiv(q.queries.Rows, fitting))
	q.batch, q.storage = allocBatch(s, even, func(batch int) launch.Slab { return append(q.arrays(batch), results(batch)...) })
	q.centers.Totals, q.centers.Probes, q.centers.Counts, q.centers.Minima = q.probes.Totals, q.probes.Probes, q.probes.Counts, q.probes.Minima
	s.Fill(q.probes.Totals, 0, 4*q.maxLists())
	if p.Scope.Allowed != nil {
		q.scope.upload(s, x)
	}
	return q, s.Err()
}

func (q *search) maxLists() int { return max(q.groups.Lists, q.fine.Lists) }

// room returns the most pairs, with their padding, and panels that a batch can have in a level.
func room(l *level, probes *probesParam, batch int) (pairs, panels int) {
	pairs = batch * probes.MaxProbes
	return parallel.RoundUp(pairs+7*min(pairs, l.Lists), 8) + panelPairs, pairs/panelPairs + min(pairs, l.Lists)
}

// arrays lists the scratch memory. The two levels share all but their scores.
func (q *search) arrays(batch int) launch.Slab {
	groupPairs, groupPanels := room(&q.groups, &q.centers, batch)
	pairs, panels := room(&q.fine, &q.probes, batch)
	pairs, panels = max(pairs, groupPairs), max(panels, groupPanels)
	q.pairs.Codes = codesParam{Chunks: q.dim / chunkCodes, Bits: 8}
	arrays := launch.Slab{
		launch.Array(&q.factors, 8*batch), launch.Array(&q.embedded, 4*q.dim*batch), launch.Array(&q.candidates, 4*q.Candidates*batch),
		launch.Array(&q.probes.Probes, recordBytes*batch*max(q.probes.MaxProbes, q.centers.MaxProbes)), launch.Array(&q.probes.Counts, 8*batch),
		launch.Array(&q.probes.Totals, 4*q.maxLists()), launch.Array(&q.probes.Minima, 8*batch*max(q.probes.MaxTiles, q.centers.MaxTiles)),
		launch.Array(&q.probes.Scores, 4*tileSlots*batch*q.probes.MaxTiles), launch.Array(&q.centers.Scores, 4*tileSlots*batch*q.centers.MaxTiles),
		launch.Array(&q.pairs.Codes.Bytes, q.dim*pairs), launch.Array(&q.pairs.Pairs, recordBytes*pairs),
		launch.Array(&q.pairs.Panels, recordBytes*panels), launch.Array(&q.pairs.Starts, 4*(q.maxLists()+1)),
	}
	if q.queries.Host != nil {
		arrays = append(arrays, launch.Array(&q.uploaded, batch*q.queries.RowBytes()))
	}
	if q.Scope.Allowed != nil {
		arrays = append(arrays, launch.Array(&q.scope.weights, 4*len(q.groups.members)), launch.Array(&q.scope.allowed, 8*len(q.Scope.Allowed)))
	}
	return arrays
}

// eachBatch visits consecutive queries, on the device, until visit fails.
func (q *search) eachBatch(visit func(input.Block) error) (err error) {
	for first := 0; first < q.queries.Rows && err == nil; first += q.batch {
		b := q.queries.All().Slice(first, min(q.batch, q.queries.Rows-first))
		if q.queries.Host != nil {
			b.Values = q.uploaded
			q.s.Upload(b.Values, q.queries.Host.Source().Slice(first, b.Rows))
		}
		err = visit(b)
	}
	return err
}

// choose queues finding the candidates of a batch.
func (q *search) choose(batch pickedParam) {
	s, n, e := q.s, batch.Count, q.embedding()
	if q.file.Metric != ops.Euclidean {
		e.Factors = q.factors
	}
	if q.file.Metric == ops.InnerProduct {
		e.Origin, e.Scale = 0, 1
	}
	embed(s, batch, e, q.embedded, q.unusable)
	launchIvfProbeAll(s, launch.GridStride(s, n*q.groups.Lists), ivfProbeAllArgs{Level: q.groups.levelParam, Probes: q.centers, Queries: n})
	q.scan(&q.groups, &q.centers, n, 0)
	launchIvfChooseLists(s, q.blockEach(n), ivfChooseListsArgs{
		Groups: q.groups.levelParam, Centers: q.centers, Weights: q.scope.weights, Budget: q.Budget, Lists: q.fine.levelParam, Probes: q.probes,
	})
	q.scan(&q.fine, &q.probes, n, q.scope.allowed)
	launchIvfChooseCandidates(s, q.blockEach(n), ivfChooseCandidatesArgs{Lists: q.fine.levelParam, Probes: q.probes, Count: q.Candidates, Candidates: q.candidates})
}

// blockEach is a block for each query. Few queries get larger blocks, which finish sooner.
func (q *search) blockEach(queries int) cuda.Grid {
	return cuda.Grid{Blocks: queries, Threads: 128 * spread(q.s, 2*queries, 4)}
}

// scan queues scoring the members of the lists that a batch probes.
func (q *search) scan(l *level, probes *probesParam, queries int, allowed cuda.Ptr) {
	const warps = 4
	s, threads := q.s, warps*launch.WarpThreads
	launchIvfPlacePairs(s, launch.Threads(1, min(1024, parallel.RoundUp(l.Lists, launch.WarpThreads))), ivfPlacePairsArgs{Level: l.levelParam, Probes: *probes, Pairs: q.pairs})
	launchIvfQuantizePairs(s, cuda.Grid{Blocks: queries, BlocksY: spread(s, queries, parallel.CeilDiv(probes.MaxProbes, warps)), Threads: threads},
		ivfQuantizePairsArgs{Level: l.levelParam, Probes: *probes, Embedded: q.embedded, Pairs: q.pairs})
	_, panels := room(l, probes, queries)
	launchScan := launchIvfScan8
	if l.Codes.Bits == 4 {
		launchScan = launchIvfScan4
	}
	staged := min(l.Codes.Chunks, maxStagedChunks)
	launchScan(s, cuda.Grid{
		Blocks: panels, BlocksY: spread(s, parallel.CeilDiv(panels, 2), parallel.CeilDiv(l.maxTiles, warps)), Threads: threads,
		SharedBytes: panelPairs * (recordBytes + staged*chunkCodes),
	}, ivfScanArgs{Level: l.levelParam, Probes: *probes, Pairs: q.pairs, Allowed: allowed, StagedChunks: staged})
}

// rerank queues measuring a batch's candidates. Results go by the queries' rows.
func (q *search) rerank(batch pickedParam, rows, keys cuda.Ptr) {
	r := rerankingParam{
		Rows: input.Whole(q.s, q.rows).All().Param(), RowFactors: q.rowFactors, Metric: int(q.file.Metric), Own: launch.Flag(q.own),
		Candidates: q.candidates, Count: q.Candidates,
	}
	if q.file.Metric == ops.Cosine {
		r.QueryFactors = q.factors
	}
	grid := cuda.Grid{Blocks: batch.Count, Threads: min(128, parallel.RoundUp(launch.QuadThreads*q.Candidates, launch.WarpThreads)), SharedBytes: 12 * q.Candidates}
	launchIvfRerank(q.s, grid, ivfRerankArgs{Queries: batch, R: r, K: q.K, Rows: rows, Keys: keys})
}
