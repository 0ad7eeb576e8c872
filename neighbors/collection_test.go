package neighbors_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func ExampleCollection() {
	ctx := context.Background()
	places, err := neighbors.NewCollection[string](neighbors.NearestNeighbors{}, 2)
	if err != nil {
		log.Fatal(err)
	}
	defer places.Close()
	ids := []string{"cafe/north", "cafe/east", "shop/centre"}
	fmt.Println(places.PutBatch(ctx, ids, mat.NewDense(3, 2, []float64{0, 3, 4, 0, 0, 1})))
	fmt.Println(places.Delete(ctx, "cafe/north"))
	cafes := neighbors.FilterFunc(func(id string) bool { return strings.HasPrefix(id, "cafe/") })
	fmt.Println(places.Search(ctx, []float32{0, 0}, 5, cafes))
	// Output:
	// <nil>
	// 1 <nil>
	// [{cafe/east 4}] <nil>
}

func TestACollectionRefusesBadSettings(t *testing.T) {
	for cause, settings := range map[string]neighbors.NearestNeighbors{
		"Metric": {Metric: data.Manhattan}, "Recall": {Recall: math.NaN()}, "Compress": {Compress: true}, "NNeighbors": {NNeighbors: -1},
	} {
		_, err := neighbors.NewCollection[int](settings, 2)
		expect.Invalid(t, err, cause)
	}
	_, err := neighbors.NewCollection[int](neighbors.NearestNeighbors{}, 0)
	expect.Invalid(t, err, "dimensions")
}

func TestACollectionRefusesBadInputAndStaysAsItWas(t *testing.T) {
	ctx, nan := gputest.CPU(t), float32(math.NaN())
	m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, 2)
	words, err := data.FromColumns(data.Column("a", []float64{1}), data.Column("colour", []string{"red"}))
	require.NoError(t, err)
	second := func(_ any, err error) error { return err }
	for range 2 { // empty, and then not
		expect.Invalid(t, m.Put(ctx, 1, []float32{1}), "length of the vector is 1, but must be 2")
		expect.Invalid(t, m.Put(ctx, 1, []float32{1, nan}), "the vector has NaN at index 1")
		expect.Invalid(t, m.PutBatch(ctx, []int{1, 2}, matrix(t, 2, 1, 2, 3, math.Inf(1))), "row 1, column 1")
		expect.Invalid(t, m.PutBatch(ctx, []int{1, 1}, matrix(t, 2, nan, 2, 3, 4)), "row 0, column 0")
		expect.Invalid(t, m.PutBatch(ctx, []int{1}, matrix(t, 2, 1, 1e39)), "too large for float32")
		expect.Invalid(t, m.PutBatch(ctx, []int{1}, matrix(t, 2, 1.0, 2, 3, 4)), "number of ids is 1, but must be 2")
		expect.Invalid(t, m.PutBatch(ctx, nil, matrix(t, 2, 1.0, 2)), "number of ids is 0")
		expect.Invalid(t, m.PutBatch(ctx, []int{1}, matrix(t, 1, 1.0)), "number of columns")
		assert.ErrorContains(t, m.PutBatch(ctx, []int{1}, words), "colour")
		assert.ErrorIs(t, m.PutBatch(ctx, []int{1}, nil), data.ErrEmpty)
		assert.NoError(t, m.PutBatch(ctx, nil, nil))
		expect.Invalid(t, second(m.Search(ctx, nil, 1, nil)), "length of the vector")
		expect.Invalid(t, second(m.Search(ctx, []float32{nan, 0}, 1, nil)), "must be finite")
		expect.Invalid(t, second(m.Search(ctx, []float32{0, 0}, -1, nil)), "k is -1")
		expect.Invalid(t, second(m.Search(ctx, []float32{0, 0}, 1, neighbors.FilterFunc[int](nil))), "not nil")
		expect.Invalid(t, second(m.Search(ctx, []float32{0, 0}, 1, new(neighbors.Filter[int]))), "FilterIDs")
		expect.Invalid(t, second(m.SearchBatch(ctx, matrix(t, 1, 1.0), 1, nil)), "number of columns")
		var none context.Context
		expect.Invalid(t, second(m.Delete(none, 1)), "context")
		m.checkContents()
		m.checkSearch([]float32{0, 0}, math.MaxInt, nil, nil)
		m.put([]int{1}, []float32{5, 6})
	}
}

func TestACollectionThatIsClosedOrWasNeverMadeGivesErrors(t *testing.T) {
	m := newMirrored[int](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 1)
	m.put([]int{1}, []float32{1})
	require.NoError(t, m.Close())
	for c, want := range map[*neighbors.Collection[int]]error{m.Collection: data.ErrClosed, nil: data.ErrNotFitted, {}: data.ErrNotFitted} {
		_, searchErr := c.Search(m.ctx, []float32{1}, 1, nil)
		_, deleteErr := c.Delete(m.ctx, 1)
		for _, err := range []error{searchErr, deleteErr, c.Put(m.ctx, 1, []float32{1}), c.Compact(m.ctx), c.Wait(m.ctx), c.Save(m.ctx, t.TempDir()+"/file")} {
			assert.ErrorIs(t, err, want)
		}
		_, ok := c.Get(1)
		assert.False(t, ok)
		assert.Zero(t, c.Len()+len(slices.Collect(c.IDs())))
		assert.Zero(t, c.MeasuredRecall())
		assert.NoError(t, c.Close())
	}
}

func TestACollectionSharesNoMemoryWithItsCaller(t *testing.T) {
	smallSegments(t)
	m := newMirrored[int](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 2)
	for _, n := range []int{20, 1} {
		ids, values := count(n, n), normal(1, 2*n)
		m.put(ids, values)
		filter := neighbors.FilterIDs(ids...)
		got, _ := m.Get(n)
		clear(ids)
		clear(values)
		clear(got)
		m.checkContents()
		m.checkSearch([]float32{0, 0}, 30, filter, func(id int) bool { return id >= n && id < 2*n })
	}
}

func TestACollectionTakesMatricesOfAnyPrecisionLayoutAndPlace(t *testing.T) {
	const n, cols = 30, 3
	smallSegments(t)
	ctx, wide := gputest.GPU(t), mat.NewDense(n, cols+1, nil)
	wide.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64(i*i + j)) }, wide)
	strided := wide.Slice(0, n, 1, cols+1)
	var rounded []float32
	for _, v := range mat.DenseCopyOf(strided).RawMatrix().Data {
		rounded = append(rounded, float32(v))
	}
	inputs := []mat.Matrix{strided}
	for _, x := range []mat.Matrix{strided, matrix(t, cols, rounded...)} {
		onDevice, err := data.ToDevice(ctx, x)
		require.NoError(t, err)
		closeLater(t, onDevice)
		inputs = append(inputs, onDevice)
	}
	for _, x := range inputs {
		m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
		require.NoError(t, m.PutBatch(ctx, count(0, n), x))
		for id := range n {
			m.vectors[id] = rounded[id*cols:][:cols]
		}
		m.put([]int{n}, rounded[:cols])
		m.checkContents()
		want, _ := m.checkSearch(rounded, 2, nil, nil)
		got, err := m.SearchBatch(ctx, x, 2, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAFilterIsAskedOnceAboutAVectorAndNeverAboutADeletedOne(t *testing.T) {
	smallSegments(t)
	m, asked := newMirrored[int](gputest.CPU(t), t, neighbors.NearestNeighbors{}, 2), map[int]int{}
	isEven := func(id int) bool { return id%2 == 0 }
	filter := neighbors.FilterFunc(func(id int) bool { asked[id]++; return isEven(id) })
	m.put(count(0, 100), normal(1, 200))
	for id := range 10 {
		m.delete(id)
		m.checkSearch([]float32{0, 0}, 100, filter, isEven)
	}
	assert.Len(t, asked, 99)
	assert.NotContains(t, asked, 0)
	for id, times := range asked {
		assert.Equal(t, 1, times, "id %d", id)
	}
}

func TestACompactedCollectionDependsOnlyOnItsContents(t *testing.T) {
	const n, cols = 300, 17
	smallSegments(t)
	ctx, values := gputest.CPU(t), recalltest.Embeddings(1, n, cols, 3, 7).Float32s
	settings := neighbors.NearestNeighbors{Recall: 0.7}
	atOnce, byDetour := newMirrored[int](ctx, t, settings, cols), newMirrored[int](ctx, t, settings, cols)
	atOnce.put(count(0, n), values)
	byDetour.put(count(n-20, 40), normal(2, 40*cols))
	for id := n - 1; id >= 0; id-- {
		byDetour.put([]int{id}, values[id*cols:][:cols])
	}
	byDetour.delete(count(n, 20)...)
	require.NoError(t, byDetour.Compact(ctx))
	require.Less(t, atOnce.MeasuredRecall(), 1.0)
	assert.Equal(t, savedBytes(atOnce), savedBytes(byDetour))
}
