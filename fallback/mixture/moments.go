package mixture

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// sumMemory is the scratch memory of Moments.
type sumMemory struct {
	responsibilities []float64
	partials         []simd.Buffer // by slice and component
	gatherers        []gatherer    // by worker
}

// Moments takes the rows a panel at a time. The cores first share its rows to find their responsibilities. Then each task
// adds one slice of the panel to one component's partial sums, so the order of addition does not depend on the cores.
func (r *rows[T]) Moments(request ops.MomentRequest) (ops.MixtureMoments, error) {
	const panelCells, mostPanelRows, mostPartialCells, mostSlices = 1 << 20, 1 << 16, 1 << 24, 64
	found := request.NewResult()
	components, batch, team := request.Components, batchRows(request.Components), parallel.NewTeam()
	panel := parallel.RoundUp(min(r.x.Rows, mostPanelRows, 1+panelCells/components), batch)
	// A slice has enough rows for a short matrix product even if each belongs to one component alone.
	slices := max(1, min(mostSlices, mostPartialCells/len(found.Values), panel/(256+32*components)))
	if r.sums == nil || len(r.sums.partials) != slices*components || len(r.sums.gatherers) != team.Size() {
		r.sums = &sumMemory{partials: make([]simd.Buffer, slices*components), gatherers: make([]gatherer, team.Size())}
	}
	responsibilities, likelihoods := simd.Packed(resized(&r.sums.responsibilities, components*panel), panel), make([]float64, panel/batch)
	partials := make([]partial, slices*components)
	for first := 0; first < r.x.Rows; first += panel {
		x := r.x.Slice(first, min(first+panel, r.x.Rows))
		err := team.Blocks(r.ctx, x.Rows, batch, func(_, start, end int) {
			likelihoods[start/batch] += respond(responsibilities.Columns(start, end), &request, x.Slice(start, end), first+start)
		})
		if err == nil && !valid.Finite(likelihoods...) {
			err = r.nonFiniteError()
		}
		if err != nil {
			return found, err
		}
		err = team.Blocks(r.ctx, len(partials), 1, func(worker, task, _ int) {
			slice, k := task/components, task%components
			if first == 0 {
				partials[task] = newPartial(&r.sums.partials[task], x.Cols, request.Full)
			}
			start, end := slice*x.Rows/slices, (slice+1)*x.Rows/slices
			addRows(r.ctx, &partials[task], &r.sums.gatherers[worker], x.Slice(start, end), request.Centers[k*x.Cols:][:x.Cols], responsibilities.Row(k)[start:end])
		})
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return found, err
		}
	}
	found.Values[0] = floats.Sum(likelihoods)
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

// respond writes each component's responsibility for a batch of rows, times their weights. It returns the weighted sum of
// their log densities, or NaN if they cannot be scored.
func respond[T matrix.Float](out simd.Block[float64], request *ops.MomentRequest, x simd.Block[T], first int) (likelihood float64) {
	b := batches.Get().(*scoredBatch)
	defer batches.Put(b)
	if request.Rule == ops.AtRandom {
		b.reset(x.Rows, out.Rows)
		for k := range out.Rows {
			for row := range x.Rows {
				b.shares.Row(k)[row] = ops.RandomShare(request.Seed, request.FirstRow+first+row, k, out.Rows)
			}
		}
		b.addUp()
	} else if !score(b, request.Gaussians, x, request.Rule == ops.Greatest) {
		return math.NaN()
	}
	if request.Rule == ops.Greatest {
		clear(b.shares.Values)
		for row, label := range b.labels[:x.Rows] {
			b.shares.Row(int(label))[row], b.totals[row] = 1, 1
		}
	}
	var least, factors [mostBatchRows]float64
	for row, total := range b.totals[:x.Rows] {
		weight := request.Weights.At(first + row)
		if least[row], factors[row] = total*ops.NegligibleResponsibility, weight/total; request.Rule == ops.Posterior {
			likelihood += weight * b.logDensity(row)
		}
	}
	for k := range out.Rows {
		simd.ScaleAbove(out.Row(k), b.shares.Row(k), least[:], factors[:])
	}
	return likelihood
}
