package svm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/svm"
	"github.com/gpuaccel/gpuaccel/svm/internal/margin"
)

var linearCases = []conformance.Case{
	{Settings: svm.LinearSVC{Balanced: true}, Slow: true},
	{Settings: svm.LinearSVR{Loss: svm.SquaredEpsilonInsensitiveLoss, Epsilon: 0.1}, Variant: "squared"},
	{Settings: svm.LinearSVR{Tol: new(1e-6)}, Tolerance: 1e-7, Slow: true},
}

// linearFit is either model.
type linearFit interface {
	Coef() *mat.Dense
	Intercept() []float64
	NIter() int
	Converged() bool
	Placement() accel.Placement
}

// linearData has labels, and the same as numbers plus noise.
type linearData struct {
	x       mat.Matrix
	labels  []int
	targets []float64
	weights []float64
}

// drawLinear returns rows of which about this share of the values are not zero. One in five has no weight.
func drawLinear(rows, cols, classes int, share float64) linearData {
	random, x := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), mat.NewDense(rows, cols, nil)
	d := linearData{x: x}
	for row := range rows {
		label := random.IntN(classes)
		for col := range cols {
			if random.Float64() < share {
				x.Set(row, col, (random.NormFloat64()+float64(1-min((col+label)%classes, 1)))/math.Sqrt(share*float64(cols)))
			}
		}
		d.labels, d.targets = append(d.labels, label), append(d.targets, float64(label)+random.NormFloat64())
		d.weights = append(d.weights, float64(row%5)/2)
	}
	return d
}

func (d linearData) sparse(t *testing.T) linearData {
	rows, cols := d.x.Dims()
	offsets, indices, values := []int{0}, []int{}, []float64{}
	for row := range rows {
		for col := range cols {
			if v := d.x.At(row, col); v != 0 {
				indices, values = append(indices, col), append(values, v)
			}
		}
		offsets = append(offsets, len(values))
	}
	x, err := data.FromCSR(rows, cols, offsets, indices, values)
	require.NoError(t, err)
	d.x = x
	return d
}

func (d linearData) slice(start, end int) linearData {
	if start == end {
		return linearData{}
	}
	_, cols := d.x.Dims()
	return linearData{d.x.(*mat.Dense).Slice(start, end, 0, cols), d.labels[start:end], d.targets[start:end], d.weights[start:end]}
}

func (d linearData) try(ctx context.Context, settings any, opts ...data.FitOption) (linearFit, error) {
	opts = append(opts, data.WithWeights(d.weights))
	if s, ok := settings.(svm.LinearSVC); ok {
		return s.Fit(ctx, d.x, d.labels, opts...)
	}
	return settings.(svm.LinearSVR).Fit(ctx, d.x, d.targets, opts...)
}

func (d linearData) fit(ctx context.Context, t *testing.T, settings any) linearFit {
	t.Helper()
	model, err := d.try(ctx, settings)
	require.NoError(t, err)
	assert.True(t, model.Converged(), "not converged after %d steps", model.NIter())
	return model
}

func linearVariables(model linearFit) []float64 {
	return append(reference.Elements(model.Coef()), model.Intercept()...)
}

// objective is the documented one, for no class weights.
func (d linearData) objective(model linearFit) (sum float64) {
	var s svm.LinearSVC
	var epsilon float64
	var classes []int
	switch m := model.(type) {
	case *svm.LinearSVCModel:
		s, classes = m.Settings(), m.Classes()[len(m.Classes())-len(m.Intercept()):]
	case *svm.LinearSVRModel:
		r := m.Settings()
		s, epsilon = svm.LinearSVC{Loss: r.Loss, C: r.C, InterceptScaling: r.InterceptScaling}, r.Epsilon
	}
	var scores mat.Dense
	scores.Mul(d.x, model.Coef().T())
	for k, intercept := range model.Intercept() {
		v := append(model.Coef().RawRowView(k), intercept/s.InterceptScaling)
		if s.Penalty == svm.L1 {
			sum += floats.Norm(v, 1)
		} else {
			sum += floats.Dot(v, v) / 2
		}
		for row := range scores.RawMatrix().Rows {
			var loss float64
			switch score := scores.At(row, k) + intercept; {
			case classes == nil:
				loss = max(math.Abs(score-d.targets[row])-epsilon, 0)
			case d.labels[row] == classes[k]:
				loss = max(1-score, 0)
			default:
				loss = max(1+score, 0)
			}
			if strings.HasPrefix(string(s.Loss), "squared") {
				loss *= loss
			}
			if d.weights != nil {
				loss *= d.weights[row]
			}
			sum += s.C * loss
		}
	}
	return sum
}

// eachLinearLoss has every loss and penalty.
func eachLinearLoss(c float64) map[string]any {
	return map[string]any{
		"squared hinge": svm.LinearSVC{C: c}, "hinge": svm.LinearSVC{C: c, Loss: svm.HingeLoss}, "l1": svm.LinearSVC{C: c, Penalty: svm.L1},
		"absolute": svm.LinearSVR{C: c}, "tube": svm.LinearSVR{C: c, Epsilon: 0.5, NoIntercept: true},
		"squared tube": svm.LinearSVR{C: c, Loss: svm.SquaredEpsilonInsensitiveLoss, Epsilon: 0.5, InterceptScaling: 7},
	}
}

// linearSlack is how far above the minimum a default fit may end, as a fraction of it.
func linearSlack(name string, large bool) float64 {
	if large && !strings.HasPrefix(name, "squared") && name != "l1" {
		return 1e-6
	}
	return 2e-8
}

func skipLinearOnStandIn(t *testing.T, unless bool) {
	if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) && !unless {
		t.Skip("slow on the stand-in; set GPUACCEL_TEST_LONG")
	}
}

// treatAsLarge has the solver take small inputs as it does large ones, until the test ends.
func treatAsLarge(t *testing.T) {
	before := ranks.FewSparseColumns
	margin.AlwaysLarge, ranks.FewSparseColumns = true, 0
	t.Cleanup(func() { margin.AlwaysLarge, ranks.FewSparseColumns = false, before })
}

func TestLinearReference(t *testing.T) {
	reference.Run(t, "linear_svm.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		quick := strings.Contains(t.Name(), "float64") && slices.Contains([]string{"classes", "wide l1", "absolute errors"}, c.Name)
		skipLinearOnStandIn(t, quick)
		var p struct {
			Penalty          svm.Penalty
			Loss             svm.Loss
			C, Epsilon       float64
			FitIntercept     *bool           `json:"fit_intercept"`
			InterceptScaling float64         `json:"intercept_scaling"`
			ClassWeight      json.RawMessage `json:"class_weight"`
		}
		c.Decode(t, &p)
		noIntercept, tol, test := p.FitIntercept != nil && !*p.FitIntercept, new(1e-6), c.Matrix(t, "X_test")
		d := linearData{x: c.Matrix(t, "X"), labels: c.Labels(t, "y"), targets: c.Floats(t, "y"), weights: c.SampleWeight}
		if c.Estimator == "LinearSVR" {
			model := d.fit(ctx, t, svm.LinearSVR{Epsilon: p.Epsilon, Loss: p.Loss, C: p.C, NoIntercept: noIntercept, InterceptScaling: p.InterceptScaling, Tol: tol})
			scores, err := model.(*svm.LinearSVRModel).Predict(ctx, test)
			return reference.Results{"coef": reference.Elements(model.Coef()), "intercept": model.Intercept(), "scores": scores}, err
		}
		s := svm.LinearSVC{Penalty: p.Penalty, Loss: p.Loss, C: p.C, NoIntercept: noIntercept, InterceptScaling: p.InterceptScaling, Tol: tol}
		if s.Balanced = string(p.ClassWeight) == `"balanced"`; p.ClassWeight != nil && !s.Balanced {
			require.NoError(t, json.Unmarshal(p.ClassWeight, &s.ClassWeight))
		}
		model := d.fit(ctx, t, s).(*svm.LinearSVCModel)
		scores, err := model.DecisionFunction(ctx, test)
		require.NoError(t, err)
		labels, err := model.Predict(ctx, test)
		return reference.Results{
			"coef": reference.Elements(model.Coef()), "intercept": model.Intercept(), "scores": reference.Elements(scores), "predict": reference.Numbers(labels),
		}, err
	})
}

// The dense fit of few rows is the one that the reference cases check. The others use dual coordinate descent, diagonal Hessians,
// working sets of columns, and subsets of the rows.
func TestEveryLinearMethodReachesTheSameMinimum(t *testing.T) {
	for shape, d := range map[string]linearData{"tall": drawLinear(600, 8, 3, 0.6), "wide": drawLinear(40, 90, 3, 0.2), "many classes": drawLinear(200, 20, 11, 0.3)} {
		for name, settings := range eachLinearLoss(2) {
			t.Run(shape+"/"+name, func(t *testing.T) {
				want := d.objective(d.fit(gputest.CPU(t), t, settings))
				check := func(layout string, rows linearData, large bool) {
					t.Run(layout, func(t *testing.T) {
						gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
							skipLinearOnStandIn(t, shape == "wide" && name == "squared hinge")
							assert.InEpsilon(t, want, d.objective(rows.fit(ctx, t, settings)), linearSlack(name, large))
						})
					})
				}
				check("sparse", d.sparse(t), false)
				treatAsLarge(t)
				check("large dense", d, false)
				check("large sparse", d.sparse(t), true)
			})
		}
	}
}

// There are more classes than share a pass.
func TestEachClassIsALinearFitAgainstTheRest(t *testing.T) {
	ctx, d := gputest.CPU(t), drawLinear(700, 4, 70, 1)
	model := d.fit(ctx, t, svm.LinearSVC{})
	require.Len(t, model.Intercept(), 70)
	for class, intercept := range model.Intercept() {
		binary := d
		binary.labels = make([]int, len(d.labels))
		for row, label := range d.labels {
			if label == class {
				binary.labels[row] = 1
			}
		}
		want := linearVariables(binary.fit(ctx, t, svm.LinearSVC{}))
		approx.Slices(t, want, append(mat.Row(nil, class, model.Coef()), intercept), approx.Tolerance{Abs: 1e-10})
	}
}

func TestLinearRanksReachTheSameMinimum(t *testing.T) {
	treatAsLarge(t)
	for shape, d := range map[string]linearData{"tall": drawLinear(600, 4, 3, 0.6), "wide": drawLinear(40, 90, 3, 0.2)} {
		for name, settings := range eachLinearLoss(2) {
			for _, isSparse := range []bool{false, true} {
				t.Run(fmt.Sprint(shape, "/", name, "/", isSparse), func(t *testing.T) {
					ctx, ends := gputest.CPU(t), []int{0, 3, 3, len(d.labels) / 2, len(d.labels)}
					want, models := d.objective(d.fit(ctx, t, settings)), make([]linearFit, len(ends)-1)
					for _, err := range testranks.New(t, len(models)).Run(func(c data.Communicator) (err error) {
						own := d.slice(ends[c.Rank()], ends[c.Rank()+1])
						if isSparse && own.x != nil {
							own = own.sparse(t)
						}
						models[c.Rank()], err = own.try(ctx, settings, data.WithCommunicator(c))
						return err
					}) {
						require.NoError(t, err)
					}
					assert.InEpsilon(t, want, d.objective(models[0]), linearSlack(name, isSparse))
					for _, model := range models {
						assert.True(t, model.Converged())
						assert.Equal(t, linearVariables(models[0]), linearVariables(model))
					}
				})
			}
		}
	}
}

// Here the first Hessian comes from a sample, L-BFGS takes the steps, and a plain loss is finished on the rows near its corners.
func TestLinearFitsOfManyRowsReachTheMinimum(t *testing.T) {
	gputest.RequireThorough(t)
	d := drawLinear(60_000, 24, 3, 1)
	for name, settings := range eachLinearLoss(1) {
		t.Run(name, func(t *testing.T) {
			var tight any
			switch s := settings.(type) {
			case svm.LinearSVC:
				s.Tol = new(1e-7)
				tight = s
			case svm.LinearSVR:
				s.Tol = new(1e-7)
				tight = s
			}
			want := d.objective(d.fit(gputest.CPU(t), t, tight))
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				skipLinearOnStandIn(t, false)
				assert.InEpsilon(t, want, d.objective(d.fit(ctx, t, settings)), linearSlack(name, false))
			})
		})
	}
}

func TestLinearSmallFitsAgreeBetweenBackEnds(t *testing.T) {
	for _, d := range []linearData{drawLinear(70, 5, 2, 1), drawLinear(70, 33, 10, 1), drawLinear(70, 9, 3, 0.4).sparse(t)} {
		settings := svm.LinearSVC{MaxIter: 2}
		want, err := d.try(gputest.CPU(t), settings)
		require.NoError(t, err)
		got, err := d.try(gputest.GPU(t), settings)
		require.NoError(t, err)
		assert.Equal(t, accel.GPU, got.Placement().Backend)
		approx.Slices(t, linearVariables(want), linearVariables(got), approx.Tolerance{Abs: 1e-10})
	}
}
