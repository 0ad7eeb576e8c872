package cluster_test

import (
	"fmt"
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

// BenchmarkLinkage times fits from host memory on a real GPU, on the inputs that give few merges a round, and at the limit of the matrix.
func BenchmarkLinkage(b *testing.B) {
	gputest.RequireReal(b)
	ctx := gputest.GPU(b)
	run := func(name string, linkage cluster.Linkage, rows [][]float64) {
		b.Run(fmt.Sprintf("%s/%s/%dx%d", linkage, name, len(rows), len(rows[0])), func(b *testing.B) {
			settings, x := cluster.AgglomerativeClustering{Linkage: linkage}, reference.InPrecision(b, rows, false)
			agglomerate(ctx, b, settings, reference.InPrecision(b, rows[:100], false))
			for b.Loop() {
				agglomerate(ctx, b, settings, x)
			}
		})
	}
	for _, kind := range awkwardKinds {
		run(kind.name, cluster.WardLinkage, kind.rows(200_000))
	}
	run("binary", cluster.CompleteLinkage, testrows.Traits[3].Rows(20_000, 64))
	run("normal", cluster.AverageLinkage, blobs(1, 65_536, 32, 1))
}
