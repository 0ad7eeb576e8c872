package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func (t *tall) leaveOneOut(l2 []float64) ([][]float64, error) {
	e, err := t.equations(l2[0])
	if err != nil {
		return nil, err
	}
	defer e.Release()
	coef, err := t.ridgeFrom(e, l2[0])
	if err != nil {
		return nil, err
	}
	whitening, err := t.whitening(e, l2[0])
	if err != nil {
		return nil, err
	}
	inverse, err := lsq.NewResolvent(t.ctx, whitening, l2, float64(t.Rows)*math.Pow(float64(t.Shape.Cols), 2))
	if err != nil {
		return nil, err
	}
	errors, err := t.squaredResiduals(coef, inverse, l2)
	if err != nil {
		return nil, err
	}
	// A row's leverage is its weight times x' inverse x, plus its share of the intercept.
	forms := lsq.Columns(len(errors), t.Targets.Rows)
	err = t.project(lsq.Split(inverse.Basis, len(whitening)), func(row, first int, z []float64) {
		floats.Mul(z, z)
		for i, factors := range inverse.Factors {
			forms[i][row] += simd.Dot(z, nil, factors[first:][:len(z)])
		}
	})
	intercept := t.interceptVariance()
	for i := range errors {
		least := max(leastComplement*inverse.Growth[i], t.leastComplement(e, l2[i]))
		for row, form := range forms[i] {
			complement := 1 - t.Weights.At(row)*(intercept+form)
			if errors[i][row] /= complement * complement; !(complement >= least) {
				errors[i][row] = untrusted
			}
		}
	}
	return errors, err
}

// interceptVariance returns what the intercept adds to x' inverse x, for a centred row x.
func (s *summary) interceptVariance() float64 {
	if s.Uncentred {
		return 0
	}
	return 1 / s.weight
}

// leastComplement returns the least 1 - h that round-off in the Gram matrix leaves about five digits of. That error grows
// with the condition number. A penalty bounds both that number and how near 1 - h can come to zero, so with one no row needs the
// test, unless the penalty is tiny or dependent columns were taken out.
func (t *tall) leastComplement(e equations, l2 float64) float64 {
	const margin, afterQR = 1e-11, 1e-6
	switch {
	case !(e.Condition <= refinedCondition): // QR keeps the leverages' digits, but large coefficients cancel in the residuals
		return afterQR
	case e.null == nil && l2 >= margin*slices.Max(t.squares):
		return 0
	default:
		return margin * e.Condition
	}
}

// whitening returns that of the centred Gram matrix with a penalty, as in lsq.NewResolvent.
func (t *tall) whitening(e equations, l2 float64) ([][]float64, error) {
	if e.Condition <= refinedCondition {
		rows, err := e.Whitening()
		return e.expand(rows), err
	}
	root, err := t.root(e.Condition)
	if err != nil {
		return nil, err
	}
	return lsq.WhiteningByQR(t.ctx, root.Columns, l2)
}

// squaredResiduals returns those of each penalty's fit to all the rows, averaged over the targets. It finds the fits
// from that of the least penalty, by the resolvent identity, since that one has digits that X'y may have lost.
func (t *tall) squaredResiduals(least [][]float64, inverse lsq.Resolvent, l2 []float64) ([][]float64, error) {
	var coef [][]float64 // for each target, and then each penalty
	for _, b := range least {
		changes, err := inverse.Solve(t.ctx, b)
		if err != nil {
			return nil, err
		}
		for i, change := range changes {
			coef = append(coef, floats.AddScaledTo(change, b, l2[0]-l2[i], change))
		}
	}
	means := lsq.Columns(len(inverse.Factors), t.Targets.Rows)
	return means, t.project(coef, func(row, first int, predicted []float64) {
		for j, v := range predicted {
			target := (first + j) / len(means)
			residual := t.Targets.At(row, target) - t.yMean.Origin[target] - t.yMean.Offset[target] - v
			means[(first+j)%len(means)][row] += residual * residual / float64(t.Targets.Cols)
		}
	})
}

// project gives visit the products of each of this rank's centred rows with some vectors, from the first on, to use and
// overwrite. It takes few vectors in each pass, which bounds the memory, and visits different rows at once.
func (t *tall) project(vectors [][]float64, visit func(row, first int, products []float64)) error {
	batch := max(32, 1<<21/t.Rows/32*32)
	for first := 0; first < len(vectors); first += batch {
		some := vectors[first:min(first+batch, len(vectors))]
		products, err := t.m.Project(ops.Affine{Origin: t.xMean.Origin, Coef: slices.Concat(some...), Bias: t.bias(some, make([]float64, len(some)))})
		if err == nil {
			err = lsq.Each(t.ctx, t.Targets.Rows, 8*len(some), func(row int) { visit(row, first, products[row*len(some):][:len(some)]) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
