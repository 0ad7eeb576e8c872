package manifold

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Variables that tests lower.
var (
	exaggeratedSteps = 250
	minMeshRows      = 5000 // fewer are summed faster pair by pair
)

const checkEvery = 50 // steps between tests of progress

// These are openTSNE's.
const (
	momentum = 0.8 // scikit-learn's 0.5 in the exaggerated steps leaves a large map less well ordered
	maxMove  = 5   // of a point in one step, without which a hub may be thrown far out
)

// In a sparse map of tight clumps the forces nearly cancel, so a mesh's error keeps the gains low, and the map grows too slowly. A
// small input's map is the sparsest, and gets a finer mesh while that is affordable.
const (
	maxFineRows = 50_000
	fineSpacing = 0.6         // of Angle
	maxFineArea = 2048 * 2048 // of the FFT
)

// sumsPairs reports whether the repulsion is exact.
func (f *tsneFit) sumsPairs() bool {
	return f.Rows < minMeshRows || f.NComponents == 3 || f.TSNE.Method == ExactMethod || *f.Angle == 0
}

// tsneDescent is the schedule of steps, with scikit-learn's two phases and its rules for stopping.
type tsneDescent struct {
	*tsneFit
	ops.Descent
	affinities ops.Affinities
	box        ops.Box
	weight     float64 // of all the arcs
	steps      int     // so far
}

// descend runs the exaggerated steps and then the rest, and records the results in the model. It may overwrite the start.
func (f *tsneFit) descend(ctx context.Context, affinities ops.Affinities, start []float32) (ops.Descent, error) {
	d := tsneDescent{tsneFit: f, affinities: affinities}
	f.Report("layout", 0, f.MaxIter)
	if err := d.begin(start); err != nil {
		return nil, err
	}
	totals, err := d.Totals(d.mesh())
	if err == nil {
		d.weight = float64(totals.Weight) / ops.WeightScale
		err = d.run(exaggeratedSteps, f.EarlyExaggeration, math.MaxInt32)
	}
	if err == nil && d.steps < f.MaxIter {
		err = d.separate(ctx)
	}
	if err == nil {
		err = d.run(f.MaxIter, 1, *f.NIterWithoutProgress)
	}
	if err == nil {
		totals, err = d.Totals(d.mesh())
	}
	if err == nil {
		f.model.divergence, f.model.lastStep, f.model.learningRate = totals.Divergence(f.Rows), d.steps-1, f.rate(f.EarlyExaggeration)
		f.Report("layout", f.MaxIter, f.MaxIter)
	}
	return d.Descent, err
}

func (d *tsneDescent) begin(start []float32) (err error) {
	d.box = boundsOf(start, d.NComponents)
	d.Descent, err = d.affinities.Descent(start, d.NComponents)
	return err
}

// separate adds a jitter to the last few bits of the positions. The exaggeration can shrink a group of points, such as
// the copies of a row, to one value in float32, and no force would ever part them.
func (d *tsneDescent) separate(ctx context.Context) error {
	const jitter = 0x1p-18 // of the map's extent
	positions, err := d.Positions(false)
	if err != nil {
		return err
	}
	values, key := positions.OnHost().Float32s, rng.SplitMix64(d.RandomState, seedJitter)
	start, err := d.points(ctx, func(i, c int) float32 {
		return float32(math.FMA(jitter*float64(d.box.High[c]-d.box.Low[c]), nearlyNormal(key, i), float64(values[i])))
	})
	if err == nil {
		start, err = ops.ByVertex(ctx, d.numbers, start)
	}
	if err != nil {
		return err
	}
	return d.begin(start)
}

// rate returns the learning rate. The automatic one is about the greatest at which the attraction is stable, so it rises when
// the exaggeration ends, as in openTSNE.
func (f *tsneFit) rate(exaggeration float64) float64 {
	if f.LearningRate > 0 {
		return f.LearningRate
	}
	return max(float64(f.Rows)/exaggeration/4, 50)
}

// mesh returns the mesh of the next step, or nil for exact sums.
func (d *tsneDescent) mesh() *ops.Mesh {
	if d.sumsPairs() {
		return nil
	}
	if d.Rows < maxFineRows {
		if fine := ops.NewMesh(d.box, fineSpacing**d.Angle); fine.Period[0]*fine.Period[1] <= maxFineArea {
			return fine
		}
	}
	return ops.NewMesh(d.box, *d.Angle)
}

// run takes steps until there have been end in all, the gradient vanishes, or the divergence has not fallen for over patience.
func (d *tsneDescent) run(end int, exaggeration float64, patience int) (err error) {
	freedom := float64(max(d.NComponents-1, 1))
	step := ops.DescentStep{Repulsion: 2 * (freedom + 1) / freedom, LearningRate: d.rate(exaggeration), Momentum: momentum, MaxLength: maxMove, Restart: true}
	if d.weight > 0 {
		step.Attraction = step.Repulsion * exaggeration / d.weight
	}
	best, bestStep := math.Inf(1), d.steps
	for ; d.steps < end; step.Restart = false {
		for c := range d.NComponents {
			step.Centre[c] = (d.box.Low[c] + d.box.High[c]) / 2
		}
		if d.box, err = d.Step(step, d.mesh()); err != nil {
			return err
		}
		if d.steps++; d.steps%checkEvery != 0 || d.steps == d.MaxIter {
			continue
		}
		d.Report("layout", d.steps, d.MaxIter)
		gradient, err := d.Gradient()
		if err != nil || isWithin(gradient, *d.MinGradNorm) {
			return err
		}
		if patience >= end {
			continue
		}
		totals, err := d.Totals(d.mesh())
		if divergence := totals.Divergence(d.Rows); err == nil && divergence < best {
			best, bestStep = divergence, d.steps
		} else if err != nil || d.steps-bestStep > patience {
			return err
		}
	}
	return nil
}

// isWithin reports whether a vector is no longer than this. A long one shows it in its first few values.
func isWithin(vector []float32, length float64) bool {
	left := length * length
	for _, v := range vector {
		if left -= float64(v) * float64(v); left < 0 {
			return false
		}
	}
	return true
}
