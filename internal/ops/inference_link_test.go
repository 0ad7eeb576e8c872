package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func TestLinksMatchTheirDefinitions(t *testing.T) {
	e := math.E
	for f, want := range map[ops.LinkFunc][]float64{
		ops.IdentityLink:     {-2, 0, 1},
		ops.SigmoidLink:      {1 / (1 + e*e), 0.5, e / (1 + e)},
		ops.SoftmaxLink:      {1 / (1 + e*e + e*e*e), e * e / (1 + e*e + e*e*e), e * e * e / (1 + e*e + e*e*e)},
		ops.ExpLink:          {1 / (e * e), 1, e},
		ops.SoftplusLink:     {math.Log(1 + 1/(e*e)), math.Ln2, math.Log(1 + e)},
		ops.SignedSquareLink: {-4, 0, 1},
		ops.StepLink:         {0, 0, 1},
	} {
		got := []float64{-4, 0, 2}
		ops.Link{Func: f, Scale: 0.5}.Apply(got)
		approx.Slices(t, want, got, approx.Tolerance{Rel: 1e-14}, "link %d", f)
	}
	sure := []float64{100, 0}
	ops.Link{Func: ops.SigmoidLink}.Probabilities(sure, 1)
	approx.Slices(t, []float64{math.Exp(-100), 1}, sure, approx.Tolerance{Rel: 1e-14})
}

func TestTheExponentialIsRightOverItsWholeRange(t *testing.T) {
	link := ops.Link{Func: ops.ExpLink}
	for x := -760.0; x < 709; x += 0.0371 {
		got := []float64{x}
		link.Apply(got)
		approx.Equal(t, math.Exp(x), got[0], approx.Tolerance{Rel: 5e-16, Abs: math.SmallestNonzeroFloat64}, "of %v", x)
	}
	ends := []float64{math.Inf(-1), -1e300, 0, 709.79, 1e300}
	link.Apply(ends)
	assert.Equal(t, []float64{0, 0, 1, math.Inf(1), math.Inf(1)}, ends)
}

func TestTiesGoToTheFirstClass(t *testing.T) {
	votes, odds := ops.Link{}, ops.Link{Func: ops.SigmoidLink}
	assert.Equal(t, []int{0, 1, 0, 1, 1}, []int{
		votes.Class([]float64{0.5}), votes.Class([]float64{0.51}), odds.Class([]float64{0}), odds.Class([]float64{1e-300}), votes.Class([]float64{1, 2, 2}),
	})
}
