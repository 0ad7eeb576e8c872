package parallel

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATeamVisitsEachIndexOnceAndThenEnds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	team := NewTeam()
	own, total := make([]int, team.Size()), 0 // the race detector fails this if two goroutines share a worker's number
	for n := range 300 {
		visits := make([]int, n)
		require.NoError(t, team.Blocks(t.Context(), n, 1+n%7, func(worker, start, end int) {
			for i := start; i < end; i++ {
				visits[i]++
				own[worker]++
			}
		}))
		require.Equal(t, slices.Repeat([]int{1}, n), visits)
		if total += n; n%50 == 0 {
			time.Sleep(2 * patience)
		}
	}
	for worker := range team.running {
		total -= own[worker]
		assert.Eventually(t, func() bool { return !team.running[worker].Load() }, time.Minute, time.Millisecond)
	}
	assert.Zero(t, total)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, team.Blocks(ended, 9, 1, func(_, _, _ int) { t.Error("it visited a block") }), context.Canceled)
}
