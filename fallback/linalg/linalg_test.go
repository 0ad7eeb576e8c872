package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func normalValues[T matrix.Float](random *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.NormFloat64())
	}
	return values
}

// pass is one method with its arguments, and what its definition gives.
type pass struct {
	run   func(ops.Matrix) ([]float64, error)
	want  []float64
	exact bool
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func tabulate(rows, cols int, at func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, m)
	return m
}

func passesOver(random *rand.Rand, x matrix.Host, outputs int, weights *ops.Weights) map[string]pass {
	n, cols, draw, flat := x.Rows, x.Cols, func(n int) []float64 { return normalValues[float64](random, n) }, reference.Elements
	origin, coef, bias, y := draw(cols), draw(outputs*cols), draw(outputs), matrix.HostOf(n, outputs, outputs, draw(n*outputs))
	shifted := tabulate(n, cols, func(i, j int) float64 { return x.At(i, j) - origin[j] })
	projected, all := product(shifted, mat.NewDense(outputs, cols, coef).T()), map[string]pass{}

	for name, basis := range map[string][]float64{"gram": nil, "gram in a basis": coef} {
		r := ops.GramRequest{Origin: origin, Weights: weights, Basis: basis, Targets: y, TargetOrigin: bias, FoldEnds: []int{n / 3, n}}
		var z mat.Dense
		z.Augment(map[bool]*mat.Dense{true: shifted, false: projected}[basis == nil], tabulate(n, outputs, func(i, j int) float64 { return y.At(i, j) - bias[j] }))
		var want []float64
		for fold := range 2 {
			weighted := tabulate(n, z.RawMatrix().Cols, func(i, j int) float64 {
				return weights.At(i) * z.At(i, j) * map[bool]float64{true: 1}[(i < n/3) == (fold == 0)]
			})
			want = slices.Concat(want, flat(product(tabulate(1, n, func(int, int) float64 { return 1 }), weighted)), flat(product(weighted.T(), &z)))
		}
		all[name] = pass{want: want, run: func(m ops.Matrix) ([]float64, error) {
			g, err := m.Gram(r)
			return slices.Concat(g[0].Sums, g[0].Products, g[1].Sums, g[1].Products), err
		}}
	}
	if n < 1000 {
		all["row products"] = pass{want: flat(product(shifted, shifted.T())), run: func(m ops.Matrix) ([]float64, error) { return m.RowProducts(origin) }}
	}
	all["combine"] = pass{
		want: flat(product(mat.NewDense(n, outputs, y.Float64s).T(), shifted)),
		run:  func(m ops.Matrix) ([]float64, error) { return m.Combine(origin, y.Float64s) },
	}

	moments := slices.Concat(make([]float64, 2*cols), slices.Repeat([]float64{99}, cols), slices.Repeat([]float64{-99}, cols))
	mapped := make([]float64, n*outputs)
	for i := range n {
		simd.Affine(mapped[i*outputs:], x.Gather([]int{i}), origin, coef, bias)
		for j := 0; j < cols && weights.At(i) > 0; j++ {
			moments[j] += weights.At(i) * shifted.At(i, j)
			moments[cols+j] += weights.At(i) * shifted.At(i, j) * shifted.At(i, j)
			moments[2*cols+j], moments[3*cols+j] = min(moments[2*cols+j], x.At(i, j)), max(moments[3*cols+j], x.At(i, j))
		}
	}
	all["moments"] = pass{want: moments, run: func(m ops.Matrix) ([]float64, error) {
		found, err := m.Moments(origin, weights)
		return slices.Concat(found.Sums, found.Squares, found.Min, found.Max), err
	}}
	all["project"] = pass{want: mapped, exact: true, run: func(m ops.Matrix) ([]float64, error) {
		return m.Project(ops.Affine{Origin: origin, Coef: coef, Bias: bias})
	}}

	for _, kind := range []ops.LossKind{ops.Squared, map[bool]ops.LossKind{true: ops.Logistic, false: ops.Multinomial}[outputs == 1]} {
		o := ops.Objective{Kind: kind, Outputs: outputs, Origin: origin, Weights: weights, Targets: y}
		derivatives, value, biasGradient := mat.NewDense(n, outputs, slices.Clone(mapped)), 0.0, make([]float64, outputs)
		for i := range n {
			o.Classes = append(o.Classes, int32(random.IntN(max(outputs, 2))))
			z := derivatives.RawRowView(i)
			value += weights.At(i) * plainLoss(kind, z, y.Gather([]int{i}), int(o.Classes[i]))
			floats.Scale(weights.At(i), z)
			floats.Add(biasGradient, z)
		}
		all[fmt.Sprint("loss ", kind)] = pass{
			want: slices.Concat(flat(product(derivatives.T(), shifted)), biasGradient, []float64{value}),
			run: func(m ops.Matrix) ([]float64, error) {
				grad, err := m.Loss(o).At(coef, bias)
				return slices.Concat(grad.Coef, grad.Bias, []float64{grad.Value}), err
			},
		}
	}
	return all
}

// plainLoss replaces z by the derivatives.
func plainLoss(kind ops.LossKind, z, y []float64, class int) float64 {
	if kind == ops.Squared {
		floats.Sub(z, y)
		return floats.Dot(z, z) / 2
	}
	scores := slices.Clone(z)
	if kind == ops.Logistic {
		scores = []float64{0, z[0]}
	}
	total := floats.LogSumExp(scores)
	value := total - scores[class]
	for j, score := range scores {
		scores[j] = math.Exp(score - total)
	}
	scores[class]--
	copy(z, scores[len(scores)-len(z):])
	return value
}

func (p pass) on(ctx context.Context, x matrix.Host, workers int) ([]float64, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
	m, _ := linalg.Open(ctx, matrix.OnHost(x))
	return p.run(m)
}

func TestPassesMatchTheirDefinitionsForAnyNumberOfWorkers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, shape := range [][3]int{{1, 1, 1}, {3, 5, 4}, {70_001, 3, 1}, {9001, 37, 10}, {5003, 70, 3}, {1100, 287, 1}, {301, 610, 33}, {40, 9, 900}} {
		n, cols, outputs := shape[0], shape[1], shape[2]
		for _, weighted := range []bool{false, true} {
			x := matrix.HostOf(n, cols, cols+2, normalValues[float64](random, n*(cols+2)-2))
			if weighted == (i%2 == 0) {
				x = matrix.HostOf(n, cols, cols, normalValues[float32](random, n*cols))
			}
			var weights *ops.Weights
			if weighted {
				weights, _ = ops.NewWeights(tabulate(n, 1, func(i, _ int) float64 { return float64((i+1)%3) * 0.7 }).RawMatrix().Data, n)
			}
			for name, p := range passesOver(random, x, outputs, weights) {
				rule := reference.Rule{Compare: "close", Atol: 1e-12 * floats.Norm(p.want, math.Inf(1))}
				if p.exact {
					rule.Compare = "exact"
				}
				got, err := p.on(t.Context(), x, 1)
				what := fmt.Sprintf("%s of %v, weighted %v", name, shape, weighted)
				require.NoError(t, err, what)
				assert.NoError(t, rule.Check(got, p.want), what)
				again, err := p.on(t.Context(), x, 7)
				require.NoError(t, err, what)
				approx.Slices(t, got, again, approx.Tolerance{}, "%s, on 7 workers", what)
			}
		}
	}
}

func TestPassesNameABadValueInARowOfNoWeight(t *testing.T) {
	const n, cols = 37, 6
	random := rand.New(rand.NewPCG(3, 4))
	weights, _ := ops.NewWeights(append(slices.Repeat([]float64{1}, n-1), 0), n)
	for _, outputs := range []int{1, 5} {
		x := matrix.HostOf(n, cols, cols, normalValues[float64](random, n*cols))
		all := passesOver(random, x, outputs, weights)
		all["rescale"] = pass{run: func(m ops.Matrix) ([]float64, error) {
			_, err := m.Rescale(ops.Scaling{Scale: x.Float64s[:cols], Offset: x.Float64s[:cols], High: 1})
			return nil, err
		}}
		for col, bad := range map[int]float64{0: math.NaN(), 1: math.Inf(1), 4: math.NaN(), 5: math.Inf(-1)} {
			x.Float64s[(n-1)*cols+col] = bad
			for name, p := range all {
				_, err := p.on(t.Context(), x, 2)
				var found *data.ValueError
				require.ErrorAs(t, err, &found, "%s with %v in column %d", name, bad, col)
				assert.Equal(t, [2]int{n - 1, col}, [2]int{found.Row, found.Col}, "%s with %v", name, bad)
			}
			x.Float64s[(n-1)*cols+col] = 0
		}
	}
}
