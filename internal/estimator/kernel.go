package estimator

import (
	"context"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// KernelSettings points at the fields of a settings struct that choose a kernel function.
type KernelSettings struct {
	Kernel    *data.Kernel
	Gamma     *float64
	GammaRule *data.GammaRule // is used while Gamma is zero
	Degree    *int
	Coef0     any // a *float64, or a **float64 where the default is not zero
}

var kernelKinds = map[data.Kernel]ops.KernelKind{
	data.LinearKernel: ops.LinearKernel, data.PolynomialKernel: ops.PolynomialKernel, data.SigmoidKernel: ops.SigmoidKernel, data.RBFKernel: ops.RBFKernel,
}

// Params returns the parameters kernel, degree, gamma and coef0, given an estimator's defaults. The command's gamma is a number or a rule.
func (s KernelSettings) Params(kernel data.Kernel, rule data.GammaRule, coef0 float64) param.List {
	return param.List{
		{
			Name: "kernel", Field: s.Kernel, Default: kernel, Choices: param.Words(data.LinearKernel, data.PolynomialKernel, data.RBFKernel, data.SigmoidKernel),
			Also: []param.Spelling{{JSON: "polynomial", Value: data.PolynomialKernel, Note: "poly"}},
		},
		{Name: "degree", Field: s.Degree, Default: 3, Range: param.Between(1, math.MaxInt32), Also: param.OrNull()},
		{Name: "gamma", Field: s.Gamma, Range: param.Positive, Also: param.OrNull(), OmitDefault: true},
		{
			Name: "gamma_rule", Command: "gamma", Field: s.GammaRule, Default: rule, Unless: func() bool { return *s.Gamma != 0 },
			Choices: param.Words(data.GammaScale, data.GammaAuto),
		},
		{Name: "coef0", Field: s.Coef0, Default: coef0, Range: param.Finite, Also: param.OrNull()},
	}
}

// Function returns the kernel of settings that have their defaults, with the result of [KernelSettings.FitGamma].
func (s KernelSettings) Function(gamma float64) ops.Kernel {
	coef0, isPlain := s.Coef0.(*float64)
	if !isPlain {
		coef0 = *s.Coef0.(**float64)
	}
	return ops.Kernel{Kind: kernelKinds[*s.Kernel], Gamma: gamma, Coef0: *coef0, Degree: *s.Degree}
}

// FitGamma returns Gamma, or what the rule makes of host rows. That is the same bits for dense and sparse rows, and on any number of cores.
func (s KernelSettings) FitGamma(ctx context.Context, rows *matrix.Storage) (float64, error) {
	cols := float64(rows.Shape().Cols)
	switch {
	case *s.Gamma != 0:
		return *s.Gamma, nil
	case *s.GammaRule == data.GammaAuto:
		return 1 / cols, nil
	}
	variance, constant, err := varianceOfValues(ctx, rows)
	switch gamma := 1 / (cols * variance); {
	case err != nil || constant:
		return 1, err
	case valid.Finite(gamma, variance):
		return gamma, nil
	}
	if err := valid.CheckOnHost("X", rows); err != nil || *s.Kernel == data.LinearKernel {
		return 1, err
	}
	return 0, fmt.Errorf("%w: the variance of X is too small to give a gamma in float64; rescale the data", data.ErrInvalidInput)
}

// varianceOfValues takes two passes. The first sums the differences from one of the values, so that equal values have a mean that is exact.
func varianceOfValues(ctx context.Context, rows *matrix.Storage) (variance float64, constant bool, err error) {
	count, first := float64(rows.Shape().Rows)*float64(rows.Shape().Cols), rows.At(0, 0)
	rough, err := deviationsOf(ctx, rows, first)
	if err != nil || rough.magnitudes == 0 {
		return 0, true, err
	}
	d, err := deviationsOf(ctx, rows, first+rough.sum/count)
	return max(d.squares-d.sum*(d.sum/count), 0) / count, false, err
}

// deviations is sums over values less a centre.
type deviations struct{ sum, magnitudes, squares, count float64 }

func (d *deviations) add(e deviations, times float64) {
	d.sum, d.magnitudes = d.sum+float64(times*e.sum), d.magnitudes+float64(times*e.magnitudes)
	d.squares, d.count = d.squares+float64(times*e.squares), d.count+times*e.count
}

// deviationsOf adds the zeros last, and all at once, so that it does not matter whether they are stored.
func deviationsOf(ctx context.Context, rows *matrix.Storage, centre float64) (total deviations, err error) {
	shape := rows.Shape()
	var ofRow func(row int) deviations
	if shape.Sparse {
		c := rows.OnHostCSR()
		ofRow = func(row int) deviations {
			return nonZeroDeviations(c.Float32s, c.Float64s, c.Float32, c.Offsets[row], c.Offsets[row+1], centre)
		}
	} else {
		h := rows.OnHost()
		ofRow = func(row int) deviations {
			return nonZeroDeviations(h.Float32s, h.Float64s, h.Float32, row*h.Stride, row*h.Stride+h.Cols, centre)
		}
	}
	const blockRows = 512
	blocks := make([]deviations, parallel.CeilDiv(shape.Rows, blockRows))
	err = parallel.Blocks(ctx, parallel.Workers(), shape.Rows, blockRows, func(_, start, end int) {
		var own deviations
		for row := start; row < end; row++ {
			own.add(ofRow(row), 1)
		}
		blocks[start/blockRows] = own
	})
	for _, block := range blocks {
		total.add(block, 1)
	}
	total.add(deviations{-centre, math.Abs(centre), centre * centre, 1}, float64(shape.Rows)*float64(shape.Cols)-total.count)
	return total, err
}

func nonZeroDeviations(float32s []float32, float64s []float64, isFloat32 bool, start, end int, centre float64) deviations {
	if isFloat32 {
		return deviationsIn(float32s[start:end], centre)
	}
	return deviationsIn(float64s[start:end], centre)
}

func deviationsIn[T matrix.Float](values []T, centre float64) (d deviations) {
	for _, v := range values {
		if v != 0 {
			e := float64(v) - centre
			d = deviations{d.sum + e, d.magnitudes + math.Abs(e), d.squares + float64(e*e), d.count + 1}
		}
	}
	return d
}
