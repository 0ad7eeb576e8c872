package data_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/data"
)

// someRanks is a Communicator that is only passed along.
type someRanks struct{ data.Communicator }

func TestOptionsGivesWhatWasChosen(t *testing.T) {
	var reported []data.Progress
	world := new(someRanks)
	chosen := data.Options(
		data.WithWeights([]float64{2, -1}), // checking them is the estimator's job
		data.WithProgress(func(p data.Progress) { reported = append(reported, p) }),
		data.WithCommunicator(world),
	)
	assert.Equal(t, []float64{2, -1}, chosen.Weights)
	assert.Same(t, world, chosen.Communicator)

	chosen.Report("seeding", 1, 3)
	chosen.Report("iterating", 2, 5)
	assert.Equal(t, []data.Progress{{Stage: "seeding", Done: 1, Total: 3}, {Stage: "iterating", Done: 2, Total: 5}}, reported)
}

func TestOptionsAreAppliedInOrderAndNilIsSkipped(t *testing.T) {
	first, second := data.WithWeights([]float64{1}), data.WithWeights([]float64{2})
	assert.Equal(t, []float64{2}, data.Options(first, nil, second, nil).Weights)
	assert.Nil(t, data.Options(first, data.WithWeights(nil)).Weights)
}

func TestNoOptionsChooseNothing(t *testing.T) {
	chosen := data.Options()
	assert.Zero(t, chosen)
	assert.NotPanics(t, func() { chosen.Report("iterating", 1, 1) })
}
