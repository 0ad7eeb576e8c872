package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/exact"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

// partition keeps labels for one block. Where that is all the rows they last from step to step, and
// only the rows that change cluster are summed again; streamed rows are labelled and summed afresh.
type partition struct {
	*rows
	clusters          int
	weights           *blockWeights
	centers, proposed cuda.Ptr
	packedCenters     *packedCenters
	labels, doubts    cuda.Ptr
	labelled          bool // whether labels belong to the centres, for every row

	// From the first step on:
	sums   *clusterSums
	summed cuda.Ptr // the cluster that each row is counted in
}

func (r *rows) Partition(centers []float64, weights *seam.Weights) seam.Partition {
	p := &partition{rows: r, clusters: len(centers) / r.Cols, weights: r.newWeights(weights), centers: gpu.Put(r.s, centers)}
	p.labels, p.doubts, p.packedCenters = r.s.Zeroed(p.labelBytes()), r.s.Alloc(8*(r.blockRows+1)), r.newPackedCenters(p.clusters)
	return p
}

func (p *partition) labelBytes() int { return 4 * parallel.RoundUp(p.blockRows, 4) }

// eachLabelled visits the blocks, with their nearest centres in p.labels.
func (p *partition) eachLabelled(visit func(block)) error {
	if p.labelled || p.clusters == 1 {
		return p.each(visit)
	}
	p.packCenters(p.packedCenters, p.centers, p.clusters)
	p.labelled = p.whole()
	return p.each(func(b block) {
		p.nearest(b, p.centers, p.packedCenters, p.doubts, p.labels)
		visit(b)
	})
}

func (p *partition) Step() (seam.Proposal, error) {
	p.readyLabels()
	afresh := p.sums == nil || !p.whole()
	if p.sums == nil {
		magnitudes, err := p.Magnitudes()
		if err != nil {
			return seam.Proposal{}, err
		}
		p.sums = newClusterSums(p.s, p.clusters, p.Cols, max(p.blockRows, p.clusters), magnitudes.SumWindow(p.Shape, p.weights.host))
		p.summed, p.proposed = p.s.Alloc(p.labelBytes()), p.s.Alloc(8*p.clusters*p.Cols)
	} else if afresh {
		p.s.Fill(p.sums.limbs, 0, p.sums.bytes())
	}
	err := p.eachLabelled(func(b block) {
		if afresh {
			p.s.Fill(p.summed, 0xff, p.labelBytes())
		}
		p.sums.move(b, p.weights.of(b), p.summed, p.labels)
	})
	if err != nil {
		return seam.Proposal{}, err
	}
	return p.sums.means(p.centers, p.proposed)
}

func (p *partition) Relocate(moves []seam.Relocation) (seam.Proposal, error) {
	padded := parallel.RoundUp(len(moves), 4)
	rows, weights, clusters := make([]int, len(moves)), make([]float64, len(moves)), make([]int32, 3*padded)
	for i, m := range moves {
		rows[i], weights[i] = m.Row, p.weights.host.At(m.Row)
		clusters[i], clusters[padded+i], clusters[2*padded+i] = int32(m.From), int32(m.To), int32(m.From)
	}
	b, scaled, counted := p.gatherOnDevice(rows), gpu.Put(p.s, weights), gpu.Put(p.s, clusters)
	defer p.s.Free(b.values, scaled, counted)
	p.sums.move(b, fields{scaled, 1.0}, counted, counted.Add(4*padded))
	defer p.sums.move(b, fields{scaled, 1.0}, counted, counted.Add(8*padded))
	return p.sums.means(p.centers, p.proposed)
}

func (p *partition) Accept() { p.centers, p.proposed, p.labelled = p.proposed, p.centers, false }

func (p *partition) Farthest(count int) ([]seam.Ranked, error) {
	const mostAtOnce = 1 << 18
	onDevice := p.doubts // idle once a block is labelled, and large enough
	ranking, size := seam.NewRanking(count), min(p.blockRows, mostAtOnce)
	distances, labels := make([]float64, size), make([]int32, size)
	err := p.eachLabelled(func(b block) {
		ownDistances(p.s, b, p.weights.of(b), p.centers, p.labels, onDevice)
		for first := 0; first < b.Rows; first += size {
			n := min(size, b.Rows-first)
			_ = gpu.Get(p.s, labels[:n], p.labels.Add(4*first))
			if gpu.Get(p.s, distances[:n], onDevice.Add(8*first)) != nil {
				return
			}
			for i, distance := range distances[:n] {
				ranking.Offer(seam.Ranked{Row: b.first + first + i, Key: distance, Label: int(labels[i])})
			}
		}
	})
	return ranking.Best(), err
}

func (p *partition) Outcome(wanted seam.Wanted) (outcome seam.Outcome, err error) {
	window := exact.Everything
	sum := p.s.Zeroed(8 * window.Limbs)
	defer p.s.Free(sum)
	err = p.eachLabelled(func(b block) {
		if wanted.Inertia {
			spread(p.s, kernel(&distancesImage, "inertia"), b.Rows*quadThreads,
				b.fields(), p.weights.of(b), p.centers, p.labels, fields{window.Low, window.Limbs}, sum)
		}
		if wanted.Labels {
			p.readyLabels()
			outcome.Labels = p.hostLabels()
			_ = gpu.Get(p.s, outcome.Labels[b.first:][:b.Rows], p.labels)
		}
	})
	if err == nil && wanted.Inertia {
		limbs := make([]int64, window.Limbs)
		err = gpu.Get(p.s, limbs, sum)
		outcome.Inertia = window.Value(limbs).Hi
	}
	return outcome, err
}

func (p *partition) Centers() ([]float64, error) {
	centers := make([]float64, p.clusters*p.Cols)
	return centers, gpu.Get(p.s, centers, p.centers)
}

func (p *partition) Close() {
	p.s.Free(p.weights.values, p.centers, p.proposed, p.labels, p.doubts, p.summed)
	p.packedCenters.free(p.s)
	if p.sums != nil {
		p.sums.free()
	}
}
