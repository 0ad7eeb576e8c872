package unionfind_test

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
)

func TestConcurrentUnionsRootEachSetAtItsLowestElement(t *testing.T) {
	const n, classes, goroutines = 5000, 7, 8
	sets := unionfind.New(n)
	var merges atomic.Int64
	var all sync.WaitGroup
	for seed := range uint64(goroutines) {
		// Each goroutine joins all the elements that are equal modulo classes, in an order of its own.
		all.Go(func() {
			for _, i := range rand.New(rand.NewPCG(seed, 1)).Perm(n - classes) {
				if sets.Union(int32(i+classes), int32(i)) {
					merges.Add(1)
				}
			}
		})
	}
	all.Wait()
	require.EqualValues(t, n-classes, merges.Load(), "each merge is reported once")
	for i := range int32(n) {
		require.Equal(t, i%classes, sets.Find(i), "the root of %d", i)
	}
}
