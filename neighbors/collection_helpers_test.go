package neighbors_test

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	storage "github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/neighbors/internal/collection"
)

// smallSegments makes flushes, merges, stalls and approximate segments happen among a few hundred vectors, until the test ends.
func smallSegments(t *testing.T) {
	recalltest.SmallBuilds(t)
	usual := collection.Limits
	collection.Limits = collection.Sizes{BufferRows: 8, BufferValues: usual.BufferValues, ApproximateRows: 256, Segments: 4}
	t.Cleanup(func() { collection.Limits = usual })
}

// mirrored is a collection, and a plain map that gets the same changes.
type mirrored[K neighbors.ID] struct {
	*neighbors.Collection[K]
	t       *testing.T
	ctx     context.Context
	vectors map[K][]float32
}

func newMirrored[K neighbors.ID](ctx context.Context, t *testing.T, settings neighbors.NearestNeighbors, cols int) *mirrored[K] {
	t.Helper()
	c, err := neighbors.NewCollection[K](settings, cols)
	require.NoError(t, err)
	m := &mirrored[K]{c, t, ctx, map[K][]float32{}}
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func (m *mirrored[K]) put(ids []K, values []float32) {
	m.t.Helper()
	cols := len(values) / len(ids)
	if len(ids) == 1 {
		require.NoError(m.t, m.Put(m.ctx, ids[0], values))
	} else {
		require.NoError(m.t, m.PutBatch(m.ctx, ids, matrix(m.t, cols, values...)))
	}
	for i, id := range ids {
		m.vectors[id] = slices.Clone(values[i*cols:][:cols])
	}
}

func (m *mirrored[K]) delete(ids ...K) {
	m.t.Helper()
	before := len(m.vectors)
	for _, id := range ids {
		delete(m.vectors, id)
	}
	deleted, err := m.Delete(m.ctx, ids...)
	require.NoError(m.t, err)
	require.Equal(m.t, before-len(m.vectors), deleted)
}

func (m *mirrored[K]) restart() {
	m.t.Helper()
	path := filepath.Join(m.t.TempDir(), "vectors")
	require.NoError(m.t, m.Save(m.ctx, path))
	require.NoError(m.t, m.Close())
	var err error
	m.Collection, err = neighbors.LoadCollection[K](m.ctx, path)
	require.NoError(m.t, err)
}

func contentsOf[K neighbors.ID](c *neighbors.Collection[K]) map[K][]float32 {
	vectors := map[K][]float32{}
	for id := range c.IDs() {
		vectors[id], _ = c.Get(id)
	}
	return vectors
}

func (m *mirrored[K]) checkContents() {
	m.t.Helper()
	require.Equal(m.t, len(m.vectors), m.Len())
	require.Len(m.t, slices.Collect(m.IDs()), len(m.vectors))
	require.True(m.t, maps.EqualFunc(m.vectors, contentsOf(m.Collection), slices.Equal), "the vectors differ")
}

// ranked returns every allowed vector for each query, by brute force. allows may be nil.
func (m *mirrored[K]) ranked(queries []float32, allows func(K) bool) [][]neighbors.Hit[K] {
	settings, cols := m.Settings()
	metric, err := ops.MetricOf(settings.Metric)
	require.NoError(m.t, err)
	var ids []K
	var values []float32
	for id, vector := range m.vectors {
		if allows == nil || allows(id) {
			ids, values = append(ids, id), append(values, vector...)
		}
	}
	all := make([][]neighbors.Hit[K], len(queries)/cols)
	for i, keys := range testsearch.Keys(storage.HostOf(len(ids), cols, cols, values), storage.HostOf(len(all), cols, cols, queries), metric) {
		all[i] = make([]neighbors.Hit[K], len(ids))
		for row, id := range ids {
			all[i][row] = neighbors.Hit[K]{ID: id, Distance: keys[row]}
		}
		slices.SortFunc(all[i], byDistanceAndID)
		for row := range ids {
			all[i][row].Distance = metric.Distance(all[i][row].Distance)
		}
	}
	return all
}

func byDistanceAndID[K neighbors.ID](a, b neighbors.Hit[K]) int {
	if a.Distance != b.Distance {
		return cmp.Compare(a.Distance, b.Distance)
	}
	return cmp.Compare(a.ID, b.ID)
}

// checkSearch holds an exact search to brute force. An approximate one must give as many distinct, allowed vectors,
// in order and at their exact distances. It returns the answers and their recall.
func (m *mirrored[K]) checkSearch(queries []float32, k int, filter *neighbors.Filter[K], allows func(K) bool) (answers [][]neighbors.Hit[K], recall float64) {
	m.t.Helper()
	settings, cols := m.Settings()
	var err error
	if answers = make([][]neighbors.Hit[K], 1); len(queries) == cols {
		answers[0], err = m.Search(m.ctx, queries, k, filter)
	} else {
		answers, err = m.SearchBatch(m.ctx, matrix(m.t, cols, queries...), k, filter)
	}
	require.NoError(m.t, err)
	require.Len(m.t, answers, len(queries)/cols)
	wanted, found := 0, 0
	for i, all := range m.ranked(queries, allows) {
		want, got := all[:min(k, len(all))], answers[i]
		if settings.Recall == 0 {
			require.Equal(m.t, want, got)
		}
		require.Len(m.t, got, len(want))
		wanted += len(want)
		for _, hit := range got {
			at := slices.Index(all, hit)
			require.GreaterOrEqual(m.t, at, 0, "%v is not allowed, or is repeated, out of order or at another distance", hit)
			if all = all[at+1:]; hit.Distance <= want[len(want)-1].Distance {
				found++
			}
		}
	}
	if wanted == 0 {
		return answers, 1
	}
	return answers, float64(found) / float64(wanted)
}

// count returns the integers from first on.
func count(first, n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = first + i
	}
	return ids
}
