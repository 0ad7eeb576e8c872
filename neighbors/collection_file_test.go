package neighbors_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

var storeCollection = flag.Bool("store-collection", false, "write the collections that testdata lacks; existing ones never change")

func savedBytes[K neighbors.ID](m *mirrored[K]) []byte {
	path := filepath.Join(m.t.TempDir(), "vectors")
	require.NoError(m.t, m.Save(m.ctx, path))
	encoded, err := os.ReadFile(path)
	require.NoError(m.t, err)
	return encoded
}

func loadBytes[K neighbors.ID](t *testing.T, dir string, encoded []byte) (*neighbors.Collection[K], error) {
	path := filepath.Join(dir, "vectors")
	require.NoError(t, os.WriteFile(path, encoded, 0o600))
	return neighbors.LoadCollection[K](gputest.CPU(t), path)
}

// The stored file has an approximate segment with dead rows, an exact one, and a buffer. Its values are integers, so that
// every machine makes the same ones.
func TestAStoredCollectionStillOpens(t *testing.T) {
	const cols, path = 17, "testdata/v1.collection"
	smallSegments(t)
	settings := neighbors.NearestNeighbors{NNeighbors: 5, Metric: data.Cosine, Recall: 0.7}
	m := newMirrored[string](gputest.CPU(t), t, settings, cols)
	vectors := func(first, n int) (ids []string, values []float32) {
		for _, i := range count(first, n) {
			ids = append(ids, fmt.Sprint("né-", i))
			for col := range cols {
				values = append(values, float32(i%7*(col%5-2)*9+(i*n+3)*(col+11)%23))
			}
		}
		return ids, values
	}
	m.put(vectors(0, 320))
	m.put(vectors(315, 20))
	m.put(vectors(100, 3))
	m.delete("né-7", "né-333")
	if _, err := os.Stat(path); *storeCollection && err != nil {
		require.NoError(t, m.Save(m.ctx, path))
	}
	require.NoError(t, m.Close())

	var profile accel.Profile
	var err error
	m.Collection, err = neighbors.LoadCollection[string](accel.WithProfile(m.ctx, &profile), path)
	require.NoError(t, err)
	assert.Len(t, profile.Methods(), 1, "loading ran the steps of a build")
	loaded, _ := m.Settings()
	assert.Equal(t, settings, loaded)
	assert.Less(t, m.MeasuredRecall(), 1.0)
	m.checkContents()
	_, queries := vectors(400, 40)
	_, recall := m.checkSearch(queries, 5, nil, nil)
	assert.GreaterOrEqual(t, recall, settings.Recall)
}

func TestStoredCollectionsOfIntegerIDsStillOpen(t *testing.T) {
	t.Run("int64", func(t *testing.T) {
		checkStored(t, "testdata/v1_int64.collection", neighbors.NearestNeighbors{NNeighbors: 5, Metric: data.Euclidean, Recall: 0.7, Compress: true}, 300, int64(-100))
	})
	t.Run("uint64", func(t *testing.T) {
		checkStored(t, "testdata/v1_uint64.collection", neighbors.NearestNeighbors{NNeighbors: 5, Metric: data.InnerProduct}, 12, uint64(math.MaxInt64-5))
	})
}

func checkStored[K int64 | uint64](t *testing.T, path string, settings neighbors.NearestNeighbors, n int, firstID K) {
	const cols = 17
	smallSegments(t)
	m := newMirrored[K](gputest.CPU(t), t, settings, cols)
	var ids []K
	var values []float32
	for i := range n + 20 {
		ids = append(ids, firstID+K(i))
		for col := range cols {
			values = append(values, float32(i%7*(col%5-2)*9+(i*320+3)*(col+11)%23+i/161))
		}
	}
	m.put(ids[:n], values[:n*cols])
	m.delete(ids[3])
	if _, err := os.Stat(path); *storeCollection && err != nil {
		require.NoError(t, m.Save(m.ctx, path))
	}
	require.NoError(t, m.Close())

	var err error
	m.Collection, err = neighbors.LoadCollection[K](m.ctx, path)
	require.NoError(t, err)
	loaded, _ := m.Settings()
	assert.Equal(t, settings, loaded)
	assert.Equal(t, settings.Recall > 0, m.MeasuredRecall() < 1, "whether it is approximate")
	m.checkContents()
	_, recall := m.checkSearch(values[n*cols:], 5, nil, nil)
	assert.GreaterOrEqual(t, recall, settings.Recall)
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, stored, savedBytes(m), "saving it again does not give the same file")
}

func TestALoadedCollectionAnswersAndSavesAsBefore(t *testing.T) {
	const cols = 17
	smallSegments(t)
	m, queries := newMirrored[int](gputest.CPU(t), t, neighbors.NearestNeighbors{Recall: 0.7}, cols), recalltest.Embeddings(2, 30, cols, 3, 7).Float32s
	m.restart()
	m.put(count(-200, 400), recalltest.Embeddings(1, 400, cols, 3, 7).Float32s)
	m.delete(-5, 6)
	m.put([]int{math.MinInt, math.MaxInt}, queries[:2*cols])
	before, recall := m.checkSearch(queries, 5, nil, nil)
	require.Less(t, recall, 1.0)
	encoded := savedBytes(m)
	m.restart()
	after, _ := m.checkSearch(queries, 5, nil, nil)
	assert.Equal(t, before, after)
	assert.Equal(t, encoded, savedBytes(m))
}

func TestIDsLoadOnlyAsATypeThatHoldsThem(t *testing.T) {
	type userID uint64
	m, dir := newMirrored[userID](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 1), t.TempDir()
	m.put([]userID{7}, []float32{1})
	narrow, err := loadBytes[int32](t, dir, savedBytes(m))
	require.NoError(t, err)
	assert.Equal(t, map[int32][]float32{7: {1}}, contentsOf(narrow))
	_, err = loadBytes[string](t, dir, savedBytes(m))
	expect.Invalid(t, err, `ids are of type "uint64", not string`)

	m.put([]userID{math.MaxUint64}, []float32{2})
	_, err = loadBytes[int64](t, dir, savedBytes(m))
	expect.Invalid(t, err, "out of the range of int64")
	m.restart()
	m.checkContents()

	text := newMirrored[string](m.ctx, t, neighbors.NearestNeighbors{}, 1)
	text.put([]string{"", "007", "a\x00b", "\xff"}, []float32{1, 2, 3, 4})
	text.restart()
	text.checkContents()
}

// resealed returns a file with its last checksum made right again.
func resealed(encoded []byte) []byte {
	body := encoded[:len(encoded)-4]
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestADamagedCollectionIsRefused(t *testing.T) {
	smallSegments(t)
	m, dir := newMirrored[string](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 1), t.TempDir()
	m.put([]string{"id-a", "id-b", "id-c", "id-d", "id-e", "id-f", "id-g", "id-h", "id-i"}, []float32{1, 2, 3, 4, 5, 6, 7, 8, 9})
	m.put([]string{"id-b"}, []float32{10})
	encoded := savedBytes(m)
	stride := 7
	if gputest.Long() {
		stride = 1
	}
	for at := 0; at < len(encoded); at += stride {
		_, err := loadBytes[string](t, dir, encoded[:at])
		require.ErrorIs(t, err, modelfile.ErrTruncated, "cut to %d bytes", at)
		changed := slices.Clone(encoded)
		changed[at] ^= 1 << (at % 8)
		_, err = loadBytes[string](t, dir, changed)
		require.ErrorIs(t, err, []error{modelfile.ErrForeign, modelfile.ErrDamaged}[min(at/8, 1)], "byte %d changed", at)

		// With a right checksum it may be another sound collection, but it must not panic.
		if c, err := loadBytes[string](t, dir, resealed(changed)); err == nil {
			hits, err := c.Search(m.ctx, []float32{0}, 20, nil)
			require.NoError(t, err)
			require.Len(t, hits, len(contentsOf(c)))
			require.NoError(t, c.Close())
		}
	}
	float := func(v float32) string { return string(binary.LittleEndian.AppendUint32(nil, math.Float32bits(v))) }
	for _, c := range [][3]string{
		{"id-c", "id-z", "out of order"},
		{"id-b" + float(10), "id-c" + float(10), "two vectors for one id"},
		{float(9), float(float32(math.NaN())), "must be finite"},
		{float(9) + "\x01", float(9) + "\x09", "dead rows"},
		{`"dimensions":1`, `"dimensions":2`, "dimensions"},
		{`"n_segments":1`, `"n_segments":2`, "no vectors"},
		{`"n_segments":1`, `"n_segments":0`, "belong to no segment"},
		{`"euclidean"`, `"manhattan"`, "Metric"},
		{`"n_neighbors":5`, `"n_neighbors":0`, "missing"},
	} {
		require.Contains(t, string(encoded), c[0])
		_, err := loadBytes[string](t, dir, resealed(bytes.Replace(encoded, []byte(c[0]), []byte(c[1]), 1)))
		assert.ErrorIs(t, err, modelfile.ErrDamaged, c[2])
		assert.ErrorContains(t, err, c[2])
	}
	_, err := loadBytes[string](t, dir, append(slices.Clone(encoded), 0))
	assert.ErrorContains(t, err, "more follows")
}

func TestCollectionsAndModelsAreNotTakenForEachOther(t *testing.T) {
	ctx, dir := gputest.CPU(t), t.TempDir()
	encoded, err := fit(ctx, t, neighbors.NearestNeighbors{}, points).MarshalBinary()
	require.NoError(t, err)
	_, err = loadBytes[int](t, dir, encoded)
	assert.ErrorContains(t, err, `holds a "NearestNeighbors" model`)
	_, err = neighbors.LoadCollection[int](ctx, dir)
	assert.ErrorContains(t, err, "not a regular file")
	_, err = neighbors.LoadCollection[int](ctx, filepath.Join(dir, "none"))
	assert.ErrorIs(t, err, os.ErrNotExist)

	_, name, err := modelfile.Read(bytes.NewReader(savedBytes(newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, 1))))
	require.NoError(t, err)
	_, err = catalog.New(name)
	assert.ErrorContains(t, err, "LoadCollection")
}

// lateContext ends at its second check, when a call is under way.
type lateContext struct {
	context.Context
	checks int
}

func (c *lateContext) Err() error {
	if c.checks++; c.checks > 1 {
		return context.Canceled
	}
	return nil
}

func TestACancelledSaveLeavesTheOldFile(t *testing.T) {
	m, dir := newMirrored[int](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 1), t.TempDir()
	path := filepath.Join(dir, "vectors")
	require.NoError(t, m.Save(m.ctx, path))
	m.put([]int{1}, []float32{1})
	require.ErrorIs(t, m.Save(&lateContext{Context: m.ctx}, path), context.Canceled)
	old, err := neighbors.LoadCollection[int](m.ctx, path)
	require.NoError(t, err)
	assert.Zero(t, old.Len())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestSavingAndLoadingHoldNoSecondCopy(t *testing.T) {
	const n, cols = 20_000, 256
	ctx, path := gputest.CPU(t), filepath.Join(t.TempDir(), "vectors")
	c, x := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols), matrix(t, cols, normal(1, n*cols)...)
	require.NoError(t, c.PutBatch(ctx, count(0, n), x))
	const fileBytes = n * (4*cols + 8)
	assert.Less(t, float64(expect.Allocated(func() { require.NoError(t, c.Save(ctx, path)) }))/fileBytes, 0.05)

	index := float64(expect.Allocated(func() {
		index, err := neighbors.NearestNeighbors{}.Index(ctx, x)
		require.NoError(t, err)
		closeLater(t, index)
	}))
	loading := float64(expect.Allocated(func() {
		loaded, err := neighbors.LoadCollection[int](ctx, path)
		require.NoError(t, err)
		closeLater(t, loaded)
	}))
	t.Logf("loading takes %.2f times the file, of which the CPU's index is %.2f", loading/fileBytes, index/fileBytes)
	assert.Less(t, (loading-index)/fileBytes, 1.05)
}
