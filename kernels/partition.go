package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/exact"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

type partition struct {
	*rows
	clusters          int
	weights           weights
	window            exact.Window
	centers, proposed cuda.Ptr
	labels, doubts    cuda.Ptr
	packed            *packedCenters
	sums              *clusterSums // nil before the first step
}

func (r *rows) Partition(centers []float64, weights *seam.Weights) seam.Partition {
	p := &partition{rows: r, clusters: len(centers) / r.Cols, window: r.magnitudes.SumWindow(r.Shape, weights)}
	p.weights, p.centers = putWeights(r.s, weights), gpu.Put(r.s, centers)
	p.labels, p.doubts, p.packed = r.newLabels(), r.s.Alloc(8*r.Rows), r.filter.newCenters(p.clusters)
	return p
}

func (p *partition) Assign() error {
	if p.clusters == 1 {
		p.s.Fill(p.labels, 0, 4*p.Rows)
	} else {
		p.nearest(p.centers, p.clusters, p.packed, p.doubts, p.labels)
	}
	return p.s.Err()
}

func (p *partition) Step() ([]float64, error) {
	if err := p.Assign(); err != nil {
		return nil, err
	}
	if p.sums == nil {
		p.sums, p.proposed = p.newClusterSums(p.clusters, p.window), p.s.Alloc(8*p.clusters*p.Cols)
	}
	p.sums.update(p.labels, p.weights)
	return p.sums.means(p.centers, p.proposed)
}

func (p *partition) Relocate(moves []seam.Relocation) ([]float64, error) {
	list := gpu.Put(p.s, moves)
	defer p.s.Free(list)
	swap := func() { spread(p.s, kernel(&sumsImage, "swap_labels"), len(moves), list, len(moves), p.labels) }
	swap()
	p.sums.update(p.labels, p.weights)
	swap() // and the next update takes the rows back
	return p.sums.means(p.centers, p.proposed)
}

func (p *partition) Accept() { p.centers, p.proposed = p.proposed, p.centers }

func (p *partition) Farthest(count int) ([]seam.Ranked, error) {
	distances := p.ownDistances(p.weights, p.centers, p.labels)
	defer p.s.Free(distances)
	ranking, piece := seam.NewRanking(count), make([]float64, min(p.Rows, 1<<18))
	for first := 0; first < p.Rows; first += len(piece) {
		piece = piece[:min(len(piece), p.Rows-first)]
		if err := gpu.Get(p.s, piece, distances.Add(8*first)); err != nil {
			return nil, err
		}
		for i, distance := range piece {
			ranking.Offer(first+i, distance)
		}
	}
	return ranking.Best(), nil
}

func (p *partition) Inertia() (float64, error) {
	window := exact.Everything
	limbs, sum := make([]int64, window.Limbs), p.s.Zeroed(8*window.Limbs)
	defer p.s.Free(sum)
	spread(p.s, kernel(&distancesImage, "inertia"), p.Rows*quadThreads,
		p.fields(), p.weights.fields(), p.centers, p.labels, fields{window.Low, window.Limbs}, sum)
	err := gpu.Get(p.s, limbs, sum)
	return window.Value(limbs).Hi, err
}

func (p *partition) Centers() ([]float64, error) {
	centers := make([]float64, p.clusters*p.Cols)
	return centers, gpu.Get(p.s, centers, p.centers)
}

func (p *partition) Labels() ([]int32, error) {
	labels := make([]int32, p.Rows)
	return labels, gpu.Get(p.s, labels, p.labels)
}

func (p *partition) Close() {
	p.s.Free(p.weights.values, p.centers, p.proposed, p.labels, p.doubts)
	p.packed.free(p.s)
	if p.sums != nil {
		p.sums.free()
	}
}
