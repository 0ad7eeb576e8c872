package shards_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/linear"
)

// These are the formulas of docs/scaling.md.

const k, d = 8, 5

type traffic = []testranks.Collective

func gather(bytes int) testranks.Collective { return testranks.Collective{Bytes: bytes} }

// trafficOf returns what the first of two ranks sent, and how much of that came before each report of a stage.
func trafficOf(t *testing.T, e estimator, s sample, stage string) (sent traffic, marks []int) {
	world, shards := testranks.New(t, 2), s.cut(len(s.y)/2)
	for _, err := range world.Run(func(c data.Communicator) error {
		_, err := e.fit(onCPU(), shards[c.Rank()], data.WithCommunicator(c), data.WithProgress(func(p data.Progress) {
			if c.Rank() == 0 && p.Stage == stage {
				marks = append(marks, len(world.Traffic[0]))
			}
		}))
		return err
	}) {
		require.NoError(t, err)
	}
	return world.Traffic[0], marks
}

func TestTrafficOfKMeans(t *testing.T) {
	e := kmeans("KMeans", cluster.KMeans{NClusters: k, MaxIter: 3, Tol: new(0.0)})
	for _, rows := range []int{300, 3000} {
		for isFloat32, limbs := range map[bool]int{true: 3, false: 4} { // for values from 64 to 128
			s := draw(rows, d)
			s.isFloat32 = isFloat32
			sent, marks := trafficOf(t, e, s, "iterating")
			assert.Equal(t, traffic{gather(16), {Sum: true, Bytes: 8 * k * (d + 1) * limbs}}, sent[marks[1]:marks[2]], "an iteration")
		}
	}
	const trials, pool = 4, 32
	sent, marks := trafficOf(t, e, draw(300, d), "seeding")
	first := sent[marks[0]-6 : marks[0]]
	assert.Equal(t, traffic{gather(16), gather(16), gather(8 + 16*pool), first[3], gather(8 + 8*pool), gather(8 + 8*trials)}, first, "a pool and a centre")
	assert.LessOrEqual(t, first[3].Bytes, 8+8*pool*d)
	assert.Equal(t, first[5:], sent[marks[0]:marks[1]], "the next centre")
}

func TestTrafficOfOnePass(t *testing.T) {
	products := func(folds, size int) int { return 16 + 4*folds*size*(size+3) }
	for _, test := range []struct {
		estimator
		collectives, bytes int
	}{
		{ridge, 11, products(1, d+1)},
		{lasso, 11, products(1, d+1)},
		{ridgeCV, 11, products(2, d+1)},
		{pca, 9, products(1, d)},
		{standard, 9, 8 + 32*d},
		{minMax, 8, 8 + 32*d},
	} {
		for _, rows := range []int{300, 3000} {
			sent, _ := trafficOf(t, test.estimator, draw(rows, d), "")
			require.Len(t, sent, test.collectives, test.name)
			assert.Equal(t, gather(test.bytes), sent[len(sent)-3], "the pass of %s", test.name)
		}
	}
}

func TestTrafficOfLogisticRegression(t *testing.T) {
	const classes = 3
	sent, marks := trafficOf(t, classifier("", linear.LogisticRegression{}), draw(300, d), "iterating")
	pair := traffic{gather(32), gather(16), gather(16 + 4*d*(d+3))}
	want := slices.Concat(traffic{gather(8)}, slices.Repeat(pair, classes*(classes-1)/2), traffic{gather(16 + 8*classes*(d+1))})
	assert.Equal(t, want, sent[marks[1]:marks[2]], "a step")
}
