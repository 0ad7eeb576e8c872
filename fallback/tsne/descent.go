package tsne

import (
	"math"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// descent is ops.Descent. Its arrays are vertices x width. A product that feeds a sum is converted, which keeps the compiler from fusing them.
type descent struct {
	*affinities
	team                  *parallel.Team
	vertices, dims, width int
	similarityScale       float32
	mesh                  mesh

	positions, velocities, gains    []float32
	attraction, repulsion, gradient []float32
}

func (a *affinities) Descent(start []float32, dims int) (ops.Descent, error) {
	d := &descent{affinities: a, team: parallel.NewTeam(), vertices: len(a.Offsets) - 1, dims: dims, width: ops.PointWidth(dims), positions: start}
	d.similarityScale = ops.SimilarityScale(d.vertices)
	for _, array := range []*[]float32{&d.velocities, &d.gains, &d.attraction, &d.repulsion, &d.gradient} {
		*array = hostmemory.Make[float32](len(start))
	}
	return d, nil
}

// each visits the vertices in parallel blocks, where one costs about this many operations.
func (d *descent) each(operations int, visit func(worker, start, end int)) error {
	return d.team.Blocks(d.Ctx, d.vertices, parallel.RoundUp(1+workers.TaskElements/operations, vectorLanes), visit)
}

func (d *descent) meanDegree() int { return len(d.List) / d.vertices }

// repel finds the repulsion, and returns the total similarity.
func (d *descent) repel(m *ops.Mesh) (int64, error) {
	var similarity atomic.Int64
	if m == nil {
		err := d.each(d.vertices, func(_, start, end int) { similarity.Add(d.repelExactly(start, end)) })
		return similarity.Load(), err
	}
	err := d.mesh.findPotential(d.Ctx, d.team, m, d.positions)
	if err == nil {
		err = d.each(64, func(_, start, end int) { similarity.Add(d.interpolate(start, end)) })
	}
	return similarity.Load(), err
}

func (d *descent) Step(step ops.DescentStep, m *ops.Mesh) (ops.Box, error) {
	similarity, err := d.repel(m)
	if err == nil {
		err = d.each(4*d.meanDegree(), func(_, start, end int) { d.attract(start, end) })
	}
	if err != nil {
		return ops.Box{}, err
	}
	push, boxes := float32(step.Repulsion*float64(d.similarityScale)/float64(max(similarity, 1))), make([]ops.Box, d.team.Size())
	for i := range boxes {
		boxes[i] = ops.EmptyBox()
	}
	err = d.each(32, func(worker, start, end int) { boxes[worker] = d.move(step, push, start, end, boxes[worker]) })
	whole := ops.EmptyBox()
	for _, box := range boxes {
		for c := range d.width {
			whole.Low[c], whole.High[c] = min(whole.Low[c], box.Low[c]), max(whole.High[c], box.High[c])
		}
	}
	return whole, err
}

// move takes the step for a range of vertices, and widens the box to hold them.
func (d *descent) move(step ops.DescentStep, push float32, start, end int, box ops.Box) ops.Box {
	pull, rate, momentum, longest := float32(step.Attraction), float32(step.LearningRate), float32(step.Momentum), float32(step.MaxLength)
	for first := start * d.width; first < end*d.width; first += d.width {
		var square float32
		for i := first; i < first+d.dims; i++ {
			velocity, gain := d.velocities[i], d.gains[i]
			if step.Restart {
				velocity, gain = 0, 1
			}
			slope := float32(pull*d.attraction[i]) - float32(push*d.repulsion[i])
			// The signs are as good as random, so this chooses without a branch. The product cannot underflow in float64.
			downhill := 0
			if float64(velocity)*float64(slope) < 0 {
				downhill = 1
			}
			gain = [2]float32{max(gain*0.8, 0.01), gain + 0.2}[downhill]
			slope *= gain
			velocity = float32(momentum*velocity) - float32(rate*slope)
			d.velocities[i], d.gains[i], d.gradient[i] = velocity, gain, slope
			square += float32(velocity * velocity)
		}
		position, velocity := d.positions[first:][:d.width], d.velocities[first:][:d.width]
		length := sqrt(square)
		for c := range position {
			if length > longest {
				velocity[c] = float32(velocity[c] * (longest / length))
			}
			position[c] = position[c] - step.Centre[c] + velocity[c]
		}
		box.Include(position)
	}
	return box
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func (d *descent) Gradient() ([]float32, error) { return d.gradient, nil }

func (d *descent) Totals(m *ops.Mesh) (ops.KLTotals, error) {
	var weight, cost atomic.Int64
	similarity, err := d.repel(m)
	if err == nil {
		err = d.each(16*d.meanDegree(), func(_, start, end int) {
			weights, costs := d.measure(start, end)
			weight.Add(weights)
			cost.Add(costs)
		})
	}
	return ops.KLTotals{Similarity: similarity, Weight: weight.Load(), Cost: cost.Load()}, err
}

func (d *descent) Positions(bool) (*matrix.Storage, error) {
	values := d.positions
	if d.dims < d.width {
		values = values[:d.vertices]
		for v := range values {
			values[v] = d.positions[v*d.width]
		}
	}
	values, err := ops.ByRow(d.Ctx, d.numbers, values)
	if err != nil {
		return nil, err
	}
	return matrix.OnHost(matrix.HostOf(d.vertices, d.dims, d.dims, values)), nil
}
