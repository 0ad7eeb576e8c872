package main

import (
	"context"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestSweepAgreesBetweenBackEnds(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(gputest.GPU(t), &out, strings.Fields(
		"sweep-knn sweep-dbscan --scale 0.0003 --cols 20 --runners gpu,cpu --patience 0s --kinds own-units,one-hot,half-zero")), &out)
	assert.Equal(t, 2, strings.Count(out.String(), "one-hot           gpu"), &out)
	assert.Equal(t, 2, strings.Count(out.String(), "worst on the gpu"), &out)
}

func TestEveryKindDiffersAndRepeats(t *testing.T) {
	const n, cols = 3000, 9
	var drawn []mat.Matrix
	for _, k := range kinds {
		x, err := k.draw(t.Context(), make([]float32, n*cols), cols)
		require.NoError(t, err)
		again, err := k.draw(t.Context(), make([]float32, n*cols), cols)
		require.NoError(t, err)
		assert.True(t, mat.Equal(x, again), k.name) // NaN would not be equal
		for i, other := range drawn {
			assert.False(t, mat.Equal(x, other), "%s is %s", k.name, kinds[i].name)
		}
		drawn = append(drawn, x)
	}
}

func TestBaselinesComeFirst(t *testing.T) {
	seen := map[string]bool{"": true}
	for _, j := range jobs {
		assert.True(t, seen[j.baseline], "%s is compared with %s", j.name, j.baseline)
		assert.False(t, seen[j.name] || studies[j.name] != nil, "%s is taken", j.name)
		seen[j.name] = true
	}
}

func TestUnknownNames(t *testing.T) {
	var out strings.Builder
	require.ErrorContains(t, run(t.Context(), &out, []string{"kmean"}), `no job "kmean"`)
	require.ErrorContains(t, run(t.Context(), &out, []string{"sweep", "--kinds", "odd"}), "no kind of data is named [odd]")
}

func TestQualityCheck(t *testing.T) {
	results := func(ours, peer float64) []result {
		return []result{{runner: "cpu", loss: &ours}, {runner: "sklearn", loss: &peer}}
	}
	require.NoError(t, checkQuality(job{slack: 0.1}, results(1.05, 1)))
	require.Error(t, checkQuality(job{slack: 0.1}, results(1.2, 1)))
	require.NoError(t, checkQuality(job{slack: 0.1}, results(1, 2)))
	require.Error(t, checkQuality(job{slack: 0.1, twoSided: true}, results(1, 2)))
	require.NoError(t, checkQuality(job{maxLoss: 0.05}, results(0.04, 0.01)))
	require.Error(t, checkQuality(job{maxLoss: 0.05}, results(0.06, 0.07)))
	require.ErrorContains(t, checkQuality(job{sameBits: true}, []result{
		{runner: "cpu", outcome: outcome{result: matrixOf([]int{1}, 1)}},
		{runner: "gpu", outcome: outcome{result: matrixOf([]int{2}, 1)}},
	}), "disagree")
}

// The judges must find no fault with an exact answer, and must find one that is planted.
func TestJudges(t *testing.T) {
	if exec.CommandContext(t.Context(), "python3", "-c", "import numpy").Run() != nil {
		t.Skip("needs python3 with NumPy")
	}
	ctx, b := gputest.CPU(t), &bench{out: os.Stderr}
	require.NoError(t, b.flags().Parse(strings.Fields("--scale 0.002 --runners cpu --cpu-repeats 1 --dir "+t.TempDir())))
	require.NoError(t, b.open(ctx, nil))
	defer b.close()
	for _, name := range []string{"knn-mixed-units", "knn-binary", "recall-duplicates-99", "dbscan-duplicates", "silhouette"} {
		j := jobNamed(name)
		results, err := b.measure(ctx, j)
		require.NoError(t, err)
		assert.InDelta(t, 0, *results[0].loss, 1e-6, name)

		prepare := j.prepare
		j.prepare = func(ctx context.Context, in inputs) (task, error) {
			planted, err := prepare(ctx, in)
			planted.open, planted.run = nil, func(context.Context, inputs) (func() outcome, error) {
				var wrong mat.Dense
				wrong.Apply(func(_, _ int, v float64) float64 { return v - 1 }, results[0].result)
				return func() outcome { return outcome{result: &wrong} }, nil
			}
			return planted, err
		}
		results, err = b.measure(ctx, j)
		require.NoError(t, err)
		assert.Greater(t, *results[0].loss, 0.1, name)
	}
}

// Held-out rows that did not line up with their classes would score no better than chance.
func TestTreesAreJudgedOnTheRightRows(t *testing.T) {
	if exec.CommandContext(t.Context(), "python3", "-c", "import numpy").Run() != nil {
		t.Skip("needs python3 with NumPy")
	}
	ctx, b := gputest.CPU(t), &bench{out: os.Stderr}
	require.NoError(t, b.flags().Parse(strings.Fields("--scale 0.002 --runners cpu --cpu-repeats 1 --dir "+t.TempDir())))
	require.NoError(t, b.open(ctx, nil))
	defer b.close()
	for name, chance := range map[string]float64{"boosting-leaves31": math.Ln2, "forest": 0.5, "isolation": 1} {
		results, err := b.measure(ctx, jobNamed(name))
		require.NoError(t, err)
		assert.Less(t, *results[0].loss, 0.9*chance, name)
	}
}
