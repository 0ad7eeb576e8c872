package radix_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/radix"
)

func checkSort(t *testing.T, count, bytes int, mask uint64) {
	random := rand.New(rand.NewPCG(uint64(count), mask))
	keys, values := make([]uint64, count), make([]int32, count)
	for i := range keys {
		keys[i], values[i] = random.Uint64()&mask, int32(i)
	}
	want, shift := slices.Clone(values), 64-8*bytes
	slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[a]<<shift, keys[b]<<shift) })
	wantKeys, wantTotals, totals := make([]uint64, count), make([]uint32, 256), make([]uint32, 256)
	for i, from := range want {
		wantKeys[i] = keys[from]
		wantTotals[keys[from]<<shift>>56]++
	}
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		var pairs radix.Pairs
		pairs.Arrays(count).Alloc(s)
		s.Upload(pairs.Keys, gpu.Dense(keys))
		s.Upload(pairs.Values, gpu.Dense(values))
		pairs.Sort(s, count, bytes)
		return cmp.Or(gpu.Get(s, keys, pairs.Keys), gpu.Get(s, values, pairs.Values), gpu.Get(s, totals, pairs.Totals))
	}))
	require.True(t, slices.Equal(want, values) && slices.Equal(wantKeys, keys), "%d keys by %d bytes", count, bytes)
	require.Equal(t, wantTotals, totals)
}

func TestSmallSortsAreStable(t *testing.T) {
	checkSort(t, 1, 1, 1<<64-1)
	checkSort(t, 33, 8, 1<<64-1)
	checkSort(t, 5000, 3, 0xff0301)
	checkSort(t, 1025, 1, 0xff00)
	checkSort(t, 2048, 2, 0xff0301)
	checkSort(t, 2049, 1, 0xff00)
}

func TestALongSortIsStable(t *testing.T) {
	count := 140_000 // so that a thread of the scan has two chunks
	if gputest.Large(t) {
		count = 2_200_000
	}
	checkSort(t, count, 2, 0xff0f)
}
