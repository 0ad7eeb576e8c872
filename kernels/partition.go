package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// partition keeps labels for one block. Where that is all the rows they last from step to step, and
// only the rows that change cluster are summed again; streamed rows are labelled and summed afresh.
type partition struct {
	*rows
	clusters          int
	weights           *blockWeights
	centers, proposed cuda.Ptr
	packedCenters     *packedCenters
	storage           cuda.Ptr // of the first centres, the labels and the doubts
	labels, doubts    cuda.Ptr
	known             cuda.Ptr // where every row's label under the centres is, or zero
	ahead             bool     // whether labels belong to the proposal

	// From the first step on:
	sums   *clusterSums
	summed cuda.Ptr // the cluster that each row is counted in

	hostLimbs   []int64          // what Sums returns
	hostCenters func() []float64 // and Centers
}

func (r *rows) Lloyd(centers []float64, weights *ops.Weights) ops.Lloyd {
	p := &partition{rows: r, clusters: len(centers) / r.Cols, weights: r.newWeights(weights)}
	p.storage = slab{{&p.centers, 8 * len(centers)}, {&p.labels, p.labelBytes()}, {&p.doubts, 8 * (r.blockRows + 1)}}.alloc(r.s)
	p.packedCenters = r.newPackedCenters(p.clusters)
	r.s.Fill(p.labels, 0, p.labelBytes())
	r.s.Upload(p.centers, gpu.Dense(centers))
	return p
}

func (p *partition) labelBytes() int { return 4 * parallel.RoundUp(p.blockRows, 4) }

// eachLabelled visits the blocks, with their nearest centres.
func (p *partition) eachLabelled(visit func(b block, labels cuda.Ptr)) error {
	if p.clusters == 1 {
		p.known = p.labels
	}
	if p.known != 0 {
		return p.each(func(b block) { visit(b, p.known) })
	}
	p.packCenters(p.packedCenters, p.centers, p.clusters)
	if p.whole() {
		p.known = p.labels
	}
	return p.each(func(b block) {
		p.nearest(b, p.centers, p.packedCenters, p.doubts, p.labels)
		visit(b, p.labels)
	})
}

// labelAhead starts on the proposal's labels, which are nearly always wanted next.
func (p *partition) labelAhead() {
	p.known, p.ahead = p.summed, true
	p.packCenters(p.packedCenters, p.proposed, p.clusters)
	p.nearest(p.all(), p.proposed, p.packedCenters, p.doubts, p.labels)
}

func (p *partition) Step() (ops.Proposal, error) {
	lookAhead := p.sums != nil && p.whole() && p.clusters > 1 // a first step may well be the only one
	if err := p.sum(); err != nil {
		return ops.Proposal{}, err
	}
	return p.sums.means(p.centers, p.proposed, func() {
		if lookAhead {
			p.labelAhead()
			p.readyCenters()
		}
	})
}

var _ ops.PartialLloyd = (*partition)(nil)

func (p *partition) Sums() (ops.ClusterSums, error) {
	if err := p.sum(); err != nil {
		return ops.ClusterSums{}, err
	}
	if p.hostLimbs == nil {
		p.hostLimbs = make([]int64, p.sums.bytes()/8)
	}
	return ops.ClusterSums{Window: p.sums.window, Cols: p.Cols, Limbs: p.hostLimbs, Planar: true}, gpu.Get(p.s, p.hostLimbs, p.sums.limbs)
}

func (p *partition) MoveTo(centers []float64) {
	p.s.Upload(p.centers, gpu.Dense(centers))
	p.known = 0
}

// sum labels the rows, and brings the sums up to date.
func (p *partition) sum() error {
	if p.clusters > 1 { // a single cluster is mostly a step towards a tolerance
		p.readyLabels(p.clusters)
	}
	afresh := p.sums == nil || !p.whole()
	if p.sums == nil {
		magnitudes, err := p.Magnitudes()
		if err != nil {
			return err
		}
		p.sums = newClusterSums(p.s, p.clusters, p.Cols, max(p.blockRows, p.clusters), ops.SumWindow(magnitudes, p.Shape, p.weights.host),
			slab{{&p.summed, p.labelBytes()}, {&p.proposed, 8 * p.clusters * p.Cols}})
	} else if afresh {
		p.s.Fill(p.sums.limbs, 0, p.sums.bytes())
	}
	return p.eachLabelled(func(b block, labels cuda.Ptr) {
		if afresh {
			p.s.Fill(p.summed, 0xff, p.labelBytes())
		}
		p.sums.move(b, p.weights.of(b), p.summed, labels)
	})
}

func (p *partition) Relocate(moves []ops.Relocation) (ops.Proposal, error) {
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
	p.ahead = false
	return p.sums.means(p.centers, p.proposed, func() {})
}

func (p *partition) Accept() {
	if p.centers, p.proposed, p.known = p.proposed, p.centers, 0; p.ahead {
		p.known, p.ahead = p.labels, false
	}
}

func (p *partition) Farthest(count int) ([]ops.Ranked, error) {
	const mostAtOnce = 1 << 18
	onDevice := p.doubts // idle once a block is labelled, and large enough
	ranking, size := ops.NewRanking(count), min(p.blockRows, mostAtOnce)
	distances, clusters := make([]float64, size), make([]int32, size)
	err := p.eachLabelled(func(b block, labels cuda.Ptr) {
		ownDistances(p.s, b, p.weights.of(b), p.centers, labels, onDevice)
		for first := 0; first < b.Rows; first += size {
			n := min(size, b.Rows-first)
			_ = gpu.Get(p.s, clusters[:n], labels.Add(4*first))
			if gpu.Get(p.s, distances[:n], onDevice.Add(8*first)) != nil {
				return
			}
			for i, distance := range distances[:n] {
				ranking.Offer(ops.Ranked{Row: b.first + first + i, Key: distance, Label: int(clusters[i])})
			}
		}
	})
	return ranking.Best(), err
}

func (p *partition) Assignment(wanted ops.Wanted) (outcome ops.Assignment, err error) {
	window := exact.Everything
	sum := p.s.Zeroed(8 * window.Limbs)
	defer p.s.Free(sum)
	err = p.eachLabelled(func(b block, labels cuda.Ptr) {
		weights := p.weights.of(b)
		addInertia := func() {
			if wanted.Inertia {
				spread(p.s, kernel(&distancesImage, "inertia"), b.Rows*quadThreads, b.fields(), weights, p.centers, labels, fields{window.Low, window.Limbs}, sum)
			}
		}
		if !wanted.Labels {
			addInertia()
			return
		}
		p.readyLabels(p.clusters)
		outcome.Labels = p.hostLabels.fetch(p.s, b, labels, p.doubts, addInertia)
	})
	if err == nil && wanted.Inertia {
		limbs := make([]int64, window.Limbs)
		err = gpu.Get(p.s, limbs, sum)
		if outcome.Inertia = window.Value(limbs).Hi; wanted.Limbs {
			outcome.Limbs = limbs
		}
	}
	return outcome, err
}

func (p *partition) readyCenters() {
	if p.hostCenters == nil {
		p.hostCenters = makeAhead[float64](p.clusters * p.Cols)
	}
}

func (p *partition) Centers() ([]float64, error) {
	p.readyCenters()
	centers := p.hostCenters()
	p.hostCenters = nil
	return centers, gpu.Get(p.s, centers, p.centers)
}

func (p *partition) Close() {
	p.s.Free(p.weights.values, p.storage)
	p.packedCenters.free(p.s)
	if p.sums != nil {
		p.sums.free()
	}
}
