package ivf_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/ivftest"
)

func TestEachMetricAndPrecisionFollowsTheSpecification(t *testing.T) {
	for i, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct} {
		for _, bits := range []int{8, 4} {
			p := ivftest.New(ivftest.Shape{Rows: 300, Cols: 70 - 17*i, Queries: 9, Lists: 40, Groups: 3, Metric: metric, Bits: bits, Float32: (i+bits/4)%2 == 0})
			prepared, err := ivf.Prepare(t.Context(), matrix.OnHost(p.Rows), p.File)
			require.NoError(t, err)
			for _, scope := range []*ops.Scope{p.File.NewScope(nil), p.Allow(0.5), p.Allow(0.01)} {
				for _, queries := range []*matrix.Storage{matrix.OnHost(p.Queries), nil} {
					probe := ops.Probe{K: 5, Candidates: 9, Budget: 100, Scope: scope}
					want, _ := p.Answer(queries == nil, probe)
					got, err := prepared.Nearest(t.Context(), queries, probe)
					require.NoError(t, err)
					require.Equal(t, want, got)
				}
			}
		}
	}
}
