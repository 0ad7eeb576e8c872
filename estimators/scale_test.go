package estimators_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestSearchesRefuseTinyValuesOnTheDeviceToo(t *testing.T) {
	const rows, cols = 500, 20
	ctx, values := gputest.GPU(t), slices.Repeat([]float64{1e-200}, rows*cols)
	upload := func() *estimators.Matrix {
		return must(estimators.ToDevice(ctx, must(estimators.FromSlice(rows, cols, values))(t)))(t)
	}
	tiny := upload()
	defer tiny.Close()
	for name, err := range map[string]error{
		"an index": errorOf(estimators.NearestNeighbors{}.Index(ctx, tiny)),
		"DBSCAN":   errorOf(estimators.DBSCAN{}.Fit(ctx, tiny)),
		"UMAP":     errorOf(estimators.UMAP{}.Fit(ctx, tiny)),
	} {
		if err == nil || !strings.Contains(err.Error(), "too small to square") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	values[len(values)-1] = 1
	ordinary := upload()
	defer ordinary.Close()
	if err := must(estimators.NearestNeighbors{}.Index(ctx, ordinary))(t).Close(); err != nil {
		t.Error(err)
	}
}
