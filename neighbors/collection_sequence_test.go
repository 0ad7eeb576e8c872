package neighbors_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// runSequence makes random changes, searches and restarts, and checks each against a map. It returns the answers that
// it got once merges had ended, and whether any was approximate.
func runSequence(ctx context.Context, t *testing.T, settings neighbors.NearestNeighbors, seed uint64, steps int) (settled [][]neighbors.Hit[string], wasApproximate bool) {
	const cols, universe, distinct = 17, 500, 700
	random, m := rand.New(rand.NewPCG(seed, 7)), newMirrored[string](ctx, t, settings, cols)
	pool := recalltest.Embeddings(seed, distinct, cols, 3, 7).Float32s // few, so that copies tie
	clear(pool[:cols])
	vectors := func(n int) (values []float32) {
		for range n {
			values = append(values, pool[random.IntN(1+random.IntN(distinct))*cols:][:cols]...)
		}
		return values
	}
	ids := func(n int) (all []string) {
		for range n {
			all = append(all, fmt.Sprint("doc-", random.IntN(universe)))
		}
		return all
	}
	oneIn := func(n uint32) func(string) bool {
		return func(id string) bool { return crc32.ChecksumIEEE([]byte(id))%n == 0 }
	}
	kept := map[uint32]*neighbors.Filter[string]{2: neighbors.FilterFunc(oneIn(2)), 50: neighbors.FilterFunc(oneIn(50))}
	search := func() [][]neighbors.Hit[string] {
		var filter *neighbors.Filter[string]
		var allows func(string) bool
		switch n := []uint32{0, 0, 1, 2, 50}[random.IntN(5)]; n {
		case 0:
		case 1:
			listed := ids([]int{0, 5, 60, 900}[random.IntN(4)])
			filter, allows = neighbors.FilterIDs(listed...), func(id string) bool { return slices.Contains(listed, id) }
		default:
			filter, allows = kept[n], oneIn(n)
		}
		answers, _ := m.checkSearch(vectors([]int{1, 1, 3, 18}[random.IntN(4)]), []int{1, 5, 5, 12, 600}[random.IntN(5)], filter, allows)
		return answers
	}
	search()
	for step := range steps {
		switch n := []int{1, 1, 1, 3, 8, 30}[random.IntN(6)]; {
		case step%40 == 5:
			m.put(ids(600), vectors(600))
		case step%40 == 35:
			m.delete(ids([]int{100, 600, 5000}[random.IntN(3)])...)
		case step%20 == 9:
			require.NoError(t, m.Wait(ctx))
			m.restart()
		case step%50 == 27:
			require.NoError(t, m.Compact(ctx))
		case random.IntN(3) == 0:
			m.delete(ids(n)...)
		default:
			m.put(ids(n), vectors(n))
		}
		if m.checkContents(); step%3 == 0 {
			require.NoError(t, m.Wait(ctx))
			settled, wasApproximate = append(settled, search()...), wasApproximate || m.MeasuredRecall() < 1
		} else {
			search()
		}
	}
	m.restart() // perhaps in the middle of a merge
	m.checkContents()
	search()
	require.NoError(t, m.Close())
	return settled, wasApproximate
}

var collectionSettings = []neighbors.NearestNeighbors{
	{Metric: data.Cosine}, {Recall: 0.7}, {}, {Metric: data.InnerProduct},
	{Metric: data.Cosine, Recall: 0.7, Compress: true}, {Metric: data.InnerProduct, Recall: 0.6},
}

func TestACollectionAgreesWithAMapAndBruteForce(t *testing.T) {
	smallSegments(t)
	steps := 80
	if gputest.Long() {
		steps = 800
	}
	for seed, settings := range collectionSettings {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			_, wasApproximate := runSequence(gputest.CPU(t), t, settings, uint64(seed), steps)
			assert.Equal(t, settings.Recall > 0, wasApproximate)
		})
	}
}

func TestTheSameChangesGiveACollectionTheSameAnswersOnBothBackEnds(t *testing.T) {
	smallSegments(t)
	all, steps := collectionSettings[:2], 16
	if gputest.Large(t) {
		all, steps = collectionSettings, 300
	} else if gputest.Long() {
		all, steps = collectionSettings, 50
	}
	for seed, settings := range all {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			var profile accel.Profile
			want, _ := runSequence(gputest.CPU(t), t, settings, uint64(seed), steps)
			got, wasApproximate := runSequence(accel.WithProfile(gputest.GPU(t), &profile), t, settings, uint64(seed), steps)
			assert.Equal(t, want, got)
			assert.Equal(t, settings.Recall > 0, wasApproximate)
			assert.True(t, slices.ContainsFunc(profile.Methods(), func(row accel.ProfileRow) bool { return row.Method == "Collection.Search" && row.GPUCalls > 0 }))
		})
	}
}

// Every change keeps a pair of ids at one point, so a search that saw half a change, or a stale row, would show it.
func TestSearchesSeeOnlyWholeChanges(t *testing.T) {
	smallSegments(t)
	defer func(usual int) { backend.MinScanToMerge = usual }(backend.MinScanToMerge)
	backend.MinScanToMerge = 1
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		const pairs, cols = 24, 17
		changes := 300
		if t.Name() != "TestSearchesSeeOnlyWholeChanges/cpu" && !gputest.Thorough(t) {
			changes = 20
		}
		m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
		putPair := func(pair, version int) {
			vector := make([]float32, cols)
			vector[pair%cols] = float32(version*pairs + pair + 1)
			assert.NoError(t, m.PutBatch(ctx, []int{2 * pair, 2*pair + 1}, matrix(t, cols, slices.Repeat(vector, 2)...)))
		}
		for pair := range pairs {
			putPair(pair, 0)
		}
		var isOver atomic.Bool
		var searches atomic.Int64
		var readers, writers sync.WaitGroup
		everyID := neighbors.FilterFunc(func(int) bool { return true })
		for reader := range 4 {
			readers.Go(func() {
				for k := 2*pairs - 2*(reader/2); !isOver.Load(); searches.Add(1) {
					hits, err := m.Search(ctx, make([]float32, cols), k, []*neighbors.Filter[int]{nil, everyID}[reader%2])
					if !assert.NoError(t, err) || !assert.Len(t, hits, k) {
						return
					}
					seen := map[int]bool{}
					for pair := range slices.Chunk(hits, 2) {
						assert.Equal(t, neighbors.Hit[int]{ID: pair[0].ID + 1, Distance: pair[0].Distance}, pair[1])
						seen[pair[0].ID] = true
					}
					assert.Len(t, seen, k/2)
				}
			})
		}
		for writer := range 2 {
			writers.Go(func() {
				for version := 1; version <= changes || searches.Load() < 8 && !t.Failed(); version++ {
					putPair((7*version+writer)%pairs, version)
				}
			})
		}
		writers.Wait()
		isOver.Store(true)
		readers.Wait()
		assert.Equal(t, 2*pairs, m.Len())
	})
}

func TestConcurrentSearchesOfACollectionEachGetTheirOwnAnswer(t *testing.T) {
	smallSegments(t)
	defer func(usual int) { backend.MinScanToMerge = usual }(backend.MinScanToMerge)
	backend.MinScanToMerge = 1
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		const cols, callers = 20, 24
		m, queries := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols), normal(2, callers*cols)
		m.put(count(0, 200), normal(1, 200*cols))
		m.put(count(3, 2), normal(3, 2*cols))
		// The first search is held in the buffer's filter until the others have queued behind it.
		var arrived, done sync.WaitGroup
		arrived.Add(callers)
		filter := neighbors.FilterFunc(func(id int) bool {
			if id == 3 {
				arrived.Wait()
			}
			return true
		})
		for i, want := range m.ranked(queries, nil) {
			done.Go(func() {
				arrived.Done()
				hits, err := m.Search(ctx, queries[i*cols:][:cols], 1+i%9, filter)
				assert.NoError(t, err)
				assert.Equal(t, want[:1+i%9], hits)
			})
		}
		done.Wait()
	})
}
