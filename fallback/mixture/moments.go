package mixture

import (
	"cmp"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mostPanelRows bounds the rows that are sorted together, and whose responsibilities are held.
const mostPanelRows = 1 << 16

// sumMemory is the scratch memory of Moments.
type sumMemory struct {
	components       int
	guesses          guesses
	responsibilities []float64
	partials         []partial  // by slice and component
	gatherers        []gatherer // by worker
}

// Moments takes the rows a panel at a time. The cores first share its rows to find their responsibilities. Then each task
// adds one slice of the panel to the partial sums of one component or a few, so the order of addition does not depend on the cores.
func (r *rows[T]) Moments(request ops.MomentRequest) (ops.MixtureMoments, error) {
	const panelCells, mostPartialCells, mostSlices, groupCells = 1 << 20, 1 << 24, 64, 1 << 15
	found := request.NewResult()
	components, batch, team := request.Components, batchRows(request.Components), parallel.NewTeam()
	panel := parallel.RoundUp(min(r.x.Rows, mostPanelRows, 1+panelCells/components), batch)
	// A slice has enough rows to repay its partial sums, even if each row belongs to one component alone.
	add, sliceRows := addSquares[T], 128+16*components
	if request.Full {
		add, sliceRows = addProducts[T], 2*sliceRows
	}
	slices := max(1, min(mostSlices, mostPartialCells/len(found.Values), panel/sliceRows))
	// A group's sums fit in the cache, and each core has several tasks. Its size changes no bit.
	group := max(1, min(groupComponents, groupCells/found.Stride, slices*components/(4*team.Size())))
	groups := parallel.CeilDiv(components, group)
	if r.sums == nil || r.sums.components != components {
		r.sums = &sumMemory{components: components, guesses: newGuesses(r.x.Rows, r.x.Cols, components)}
	}
	if len(r.sums.partials) != slices*components || len(r.sums.gatherers) != team.Size() {
		r.sums.partials, r.sums.gatherers = make([]partial, slices*components), make([]gatherer, team.Size())
	}
	responsibilities, likelihoods := simd.Packed(resized(&r.sums.responsibilities, components*panel), panel), make([]float64, panel/batch)
	partials, order, centers := r.sums.partials, make([]int32, panel), simd.Packed(request.Centers, r.x.Cols)
	for i := range partials {
		partials[i].used = false
	}
	for first := 0; first < r.x.Rows; first += panel {
		x, likely := r.x.Slice(first, min(first+panel, r.x.Rows)), r.sums.guesses.from(first)
		likely.sort(order[:x.Rows], components)
		err := team.Blocks(r.ctx, x.Rows, batch, func(_, start, end int) {
			likelihoods[start/batch] += respond(responsibilities.Columns(start, end), &request, x, first, order[start:end], likely)
		})
		if err == nil && !valid.Finite(likelihoods...) {
			err = r.nonFiniteError()
		}
		if err != nil {
			return found, err
		}
		err = team.Blocks(r.ctx, slices*groups, 1, func(worker, task, _ int) {
			slice, k := task/groups, task%groups*group
			start, end, last := slice*x.Rows/slices, (slice+1)*x.Rows/slices, min(k+group, components)
			add(r.ctx, partials[slice*components:][k:last], &r.sums.gatherers[worker], x, order[start:end], centers.Slice(k, last), responsibilities.Slice(k, last).Columns(start, end))
		})
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return found, err
		}
	}
	found.Values[0] = simd.Sum(likelihoods)
	err := team.Blocks(r.ctx, components, 1, func(_, k, _ int) {
		part := found.Values[1+k*found.Stride:][:found.Stride]
		clear(part)
		for slice := range slices {
			partials[slice*components+k].addTo(part)
		}
	})
	if err == nil && !found.IsFinite() {
		err = r.nonFiniteError()
	}
	return found, err
}

// respond writes each component's responsibility for the listed rows of a panel, which starts at row first, times their
// weights. It returns the weighted sum of their log densities, or NaN if they cannot be scored.
func respond[T matrix.Float](out simd.Block[float64], request *ops.MomentRequest, x simd.Block[T], first int, list []int32, likely guesses) (likelihood float64) {
	b := batches.Get().(*scoredBatch)
	defer batches.Put(b)
	if request.Rule == ops.AtRandom {
		b.reset(len(list), out.Rows)
		for k := range out.Rows {
			for row, listed := range list {
				b.shares.Row(k)[row] = ops.RandomShare(request.Seed, request.FirstRow+first+int(listed), k, out.Rows)
			}
		}
		b.addUp()
	} else if !score(b, request.Gaussians, x, list, likely) || !b.finish(request.Rule == ops.Greatest) {
		return math.NaN()
	}
	if request.Rule == ops.Greatest {
		clear(b.shares.Values)
		for row, label := range b.labels[:b.rows] {
			b.shares.Row(int(label))[row], b.totals[row] = 1, 1
		}
	}
	var least, factors [mostBatchRows]float64
	for row, total := range b.totals[:b.rows] {
		weight := request.Weights.At(first + int(list[row]))
		if least[row], factors[row] = total*ops.NegligibleResponsibility, weight/total; request.Rule == ops.Posterior {
			likelihood += weight * b.logDensity(row)
		}
	}
	for k := range out.Rows {
		simd.ScaleAbove(out.Row(k), b.shares.Row(k), least[:], factors[:])
	}
	return likelihood
}
