package testtrees

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// Scores returns the scores of each row, by the plain walk.
func (c *Case) Scores() (scores []float64) {
	e := &c.Ensemble
	for row := range c.X.Rows {
		sums, values := slices.Clone(e.Base), c.X.Gather([]int{row})
		for _, t := range e.Trees {
			for k, v := range t.LeafOf(e.Inputs, values) {
				sums[t.Output+k] += v
			}
		}
		for _, sum := range sums {
			scores = append(scores, sum/c.Link.Resolved().Divisor)
		}
	}
	return scores
}

// Compare ends the test unless an operation over the case's rows gives exactly the plain walk's answers and labels.
// It returns the operation's first error.
func (c *Case) Compare(t require.TestingT, op ops.Inference) error {
	require.NoError(t, c.Ensemble.Check(c.X.Cols))
	scores, outputs := c.Scores(), len(c.Ensemble.Base)
	for _, a := range []ops.Answer{ops.Scores, ops.Predictions, ops.Probabilities} {
		var want []float64
		for row := range slices.Chunk(scores, outputs) {
			dst := make([]float64, a.Width(outputs))
			copy(dst, row)
			require.NoError(t, c.Link.Answer(a, dst, outputs))
			want = append(want, dst...)
		}
		got, err := op.Answer(a)
		if err != nil {
			return err
		}
		approx.Slices(t, want, got, approx.Tolerance{}, "answer %d", a)
	}
	var classes, want []int
	for class := range ops.Probabilities.Width(outputs) {
		classes = append(classes, 7*class-9)
	}
	for row := range slices.Chunk(scores, outputs) {
		want = append(want, classes[c.Link.Class(row)])
	}
	got, err := op.Labels(classes)
	if err == nil {
		require.Equal(t, want, got)
	}
	return err
}
