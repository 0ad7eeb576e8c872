package estimators_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestSearchesRefuseTinyValuesOnTheDeviceToo(t *testing.T) {
	const rows, cols = 500, 20
	ctx, values := gputest.GPU(t), slices.Repeat([]float64{1e-200}, rows*cols)
	upload := func() *estimators.Matrix {
		x, err := estimators.FromSlice(rows, cols, values)
		require.NoError(t, err)
		onDevice, err := estimators.ToDevice(ctx, x)
		require.NoError(t, err)
		return onDevice
	}
	tiny := upload()
	defer tiny.Close()
	_, err := estimators.NearestNeighbors{}.Index(ctx, tiny)
	assert.ErrorContains(t, err, "too small to square")
	_, err = estimators.DBSCAN{}.Fit(ctx, tiny)
	assert.ErrorContains(t, err, "too small to square")
	_, err = estimators.UMAP{}.Fit(ctx, tiny)
	assert.ErrorContains(t, err, "too small to square")

	values[len(values)-1] = 1
	ordinary := upload()
	defer ordinary.Close()
	index, err := estimators.NearestNeighbors{}.Index(ctx, ordinary)
	require.NoError(t, err)
	assert.NoError(t, index.Close())
}
