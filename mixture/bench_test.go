package mixture_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/mixture"
)

// benchmarkFits times ten iterations from host memory. Where the groups overlap, every component is responsible for every row.
func benchmarkFits(ctx context.Context, b *testing.B, values int) {
	for _, c := range []struct {
		cols, components int
		spread           float64
	}{{2, 8, 0}, {8, 8, 0}, {64, 32, 0}, {64, 32, 3}, {768, 8, 3}} {
		rows := values / max(c.cols, 64)
		drawn := groups(rows, c.cols, c.components, c.spread)
		x := inFloat32(b, drawn)
		for _, form := range []mixture.CovarianceType{mixture.Full, mixture.Tied, mixture.Diag} {
			b.Run(fmt.Sprintf("%dx%d/k=%d/spread=%v/%s", rows, c.cols, c.components, c.spread, form), func(b *testing.B) {
				settings := startingAt(form, firstRows(drawn, c.components), 1)
				settings.RegCovar = new(1.0)
				fit(ctx, b, settings, x)
				settings.MaxIter = new(10)
				for b.Loop() {
					fit(ctx, b, settings, x)
				}
			})
		}
	}
}

func BenchmarkFitOnGPU(b *testing.B) {
	gputest.RequireReal(b)
	benchmarkFits(gputest.GPU(b), b, 64_000_000)
}

func BenchmarkFitOnCPU(b *testing.B) { benchmarkFits(gputest.CPU(b), b, 1_280_000) }
