package margin

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// descendDuals runs dual coordinate descent for each search, on a core of its own, and returns those that it did not finish. On rows of
// about unit length, as TF-IDF gives, it needs far fewer passes than any method that updates all the rows at once.
func (f *fit) descendDuals(x *matrix.Storage, group []*search) (unfinished []*search, err error) {
	if x.Shape().Float32 {
		err = descendDuals(f, viewOf[float32](x), group)
	} else {
		err = descendDuals(f, viewOf[float64](x), group)
	}
	for _, s := range group {
		if s.converged {
			f.progress(s.steps)
		} else {
			clear(s.x)
			s.steps, unfinished = 0, append(unfinished, s)
		}
	}
	return unfinished, err
}

func descendDuals[T matrix.Float](f *fit, x hostRows[T], group []*search) error {
	squares := hostmemory.Make[float64](f.Rows)
	err := lsq.Each(f.ctx, f.Rows, int(f.scanPerRow), func(row int) {
		start, end := x.span(row)
		sum := f.InterceptScaling * f.InterceptScaling
		for _, v := range x.values[start:end] {
			sum += float64(v) * float64(v)
		}
		squares[row] = sum
	})
	if err != nil || !valid.Finite(squares...) { // a pass of the other method names the bad value
		return err
	}
	return parallel.Blocks(f.ctx, parallel.Workers(), len(group), 1, func(_, i, _ int) {
		d := dual[T]{search: group[i], hostRows: x, rows: hostmemory.Make[dualRow](f.Rows)[:0]}
		for row, square := range squares {
			wanted, target := *d.margin.Of(f.Classes, row), 0.0
			if f.Targets != nil {
				target = f.Targets[row]
			}
			wanted = ops.ScoreRange{Low: target + wanted.Low, High: target + wanted.High, Weight: wanted.Weight * f.Weights.At(row) / d.strength}
			if wanted.Weight > 0 {
				start, end := x.span(row)
				d.rows = append(d.rows, dualRow{start: start, end: end, ScoreRange: wanted, square: square})
			}
		}
		d.descend()
	})
}

// dual is liblinear's method (Hsieh and others, 2008), with shrinking, but it ends by the duality gap. The objective is divided by the strength,
// and the variables are the sum of the rows, each times its dual variable.
type dual[T matrix.Float] struct {
	*search
	hostRows[T]
	rows     []dualRow // those that shrinking has set aside come last
	heaviest float64   // the most that a row weighs in the gap of a plain loss; see limitWeights
}

// dualRow keeps in one cache line all that a step needs besides the row's values.
type dualRow struct {
	start, end int
	ops.ScoreRange
	square, dual float64
	_            float64
}

func (d *dual[T]) descend() {
	// After so many passes' work, a gap that is still this large shows that the columns' scales or C do not suit the method.
	const trialPasses, hopelessGap = 40, 0.1
	const restoreRatio = 1000 // by which the active rows' gap falls before all the rows are swept again
	random := rand.New(rand.NewPCG(0, 0))
	active, visited, violation, restoreBelow := len(d.rows), 0, math.Inf(1), math.Inf(1)
	for objective := 0.0; d.steps < d.MaxIter && d.ctx.Err() == nil; {
		rows := d.rows[:active]
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		if len(rows) == len(d.rows) {
			d.limitWeights()
		}
		var gap float64
		active, gap, violation = d.sweep(rows, violation)
		d.steps, visited = d.steps+1, visited+len(rows)
		if len(rows) == len(d.rows) {
			objective, restoreBelow = d.dualObjective()+gap, gap/restoreRatio
		}
		if gap > max(restoreBelow, d.allowed(objective)) && (visited <= trialPasses*len(d.rows) || gap <= hopelessGap*objective) {
			continue
		}
		if len(rows) == len(d.rows) && gap <= d.allowed(objective) { // but the point moved while that was summed
			gap = d.gap()
			d.converged = valid.Finite(gap) && gap <= d.allowed(d.dualObjective()+gap)
		}
		if d.converged || visited > trialPasses*len(d.rows) && !(gap <= hopelessGap*objective) {
			return
		}
		active = len(d.rows)
	}
}

func (d *dual[T]) allowed(objective float64) float64 {
	const noise = 1e-14
	if d.Squared {
		return max(d.Tol*d.Tol/100, noise*noise) * objective
	}
	return d.allowedGap(optimality{objective: objective, noise: noise * objective})
}

// sweep minimises over each row's dual variable in turn. It moves to the end the rows that are at a limit, and further from leaving it than
// slack, and returns how many others there are, the sum of their terms of the gap as each was met, and the greatest violation of optimality.
func (d *dual[T]) sweep(rows []dualRow, slack float64) (active int, gap, violation float64) {
	active = len(rows)
	for i := 0; i < active; i++ {
		r := &rows[i]
		if i%256 == 255 && d.ctx.Err() != nil {
			break
		}
		if i+1 < active {
			d.prefetch(rows[i+1].start, rows[i+1].end)
		}
		score, curvature, limit := d.score(r), r.square, r.Weight
		if d.Squared {
			curvature, limit = curvature+0.5/r.Weight, math.Inf(1)
		}
		next := 0.0
		if excess := r.Excess(score - r.dual*r.square); excess != 0 {
			next = min(max(-excess/curvature, -limit), limit)
		}
		gap += d.gapOf(r, score)
		switch step := next - r.dual; {
		case step != 0:
			violation, r.dual = max(violation, math.Abs(step)*curvature), next
			d.move(r, step)
		case toKink(&r.ScoreRange, score) > slack && (next == 0 || math.Abs(next) == limit):
			active, i = active-1, i-1
			*r, rows[active] = rows[active], *r
		}
	}
	return active, gap, violation
}

func (d *dual[T]) score(r *dualRow) float64 {
	return d.dot(r.start, r.end, d.x) + d.x[d.Cols]*d.InterceptScaling
}

func (d *dual[T]) move(r *dualRow, step float64) {
	d.addTo(d.x, step, r.start, r.end)
	d.x[d.Cols] += step * d.InterceptScaling
}

// gapOf returns a row's term of the duality gap, which is never negative.
func (d *dual[T]) gapOf(r *dualRow, score float64) float64 {
	loss, line := math.Abs(r.Excess(score)), minorant(&r.ScoreRange, -r.dual, score)
	if !d.Squared {
		return min(r.Weight, d.heaviest)*loss - line
	}
	// This is weight x loss² - line + dual² / (4 weight), without the cancellation.
	miss := loss - math.Abs(r.dual)/(2*r.Weight)
	return r.Weight*miss*miss + (math.Abs(r.dual)*loss - line)
}

// limitWeights lowers, for the gap alone, the weights that are far above every dual variable. They give the same hard margin as
// lower ones, and would multiply the scores' round-off into a gap that never closes.
func (d *dual[T]) limitWeights() {
	const headroom = 1000
	greatest := 0.0
	for i := range d.rows {
		greatest = max(greatest, math.Abs(d.rows[i].dual))
	}
	d.heaviest = cmp.Or(headroom*greatest, math.Inf(1))
}

func (d *dual[T]) gap() (sum float64) {
	d.limitWeights()
	for i := range d.rows {
		sum += d.gapOf(&d.rows[i], d.score(&d.rows[i]))
	}
	return sum
}

func (d *dual[T]) dualObjective() float64 {
	sum := -floats.Dot(d.x, d.x) / 2
	for r := range slices.Values(d.rows) {
		if sum += minorant(&r.ScoreRange, -r.dual, 0); d.Squared {
			sum -= r.dual * r.dual / (4 * r.Weight)
		}
	}
	return sum
}
