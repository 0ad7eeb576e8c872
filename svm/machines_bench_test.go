package svm_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/svm"
)

// BenchmarkSVCOnGPU has sizes near where the GPU overtakes the CPU, and many small machines.
func BenchmarkSVCOnGPU(b *testing.B) {
	gputest.RequireReal(b)
	for _, c := range []struct{ rows, cols, classes int }{{500, 16, 2}, {2000, 16, 2}, {8000, 16, 2}, {2000, 512, 2}, {5000, 64, 10}, {20_000, 64, 100}} {
		x, _, labels := wavy(1, c.rows, c.cols, c.classes, 0.3)
		for name, ctx := range map[string]context.Context{"cpu": gputest.CPU(b), "gpu": gputest.GPU(b)} {
			b.Run(fmt.Sprintf("%dx%d/%d classes/%s", c.rows, c.cols, c.classes, name), func(b *testing.B) {
				fit := func() {
					_, err := svm.SVC{}.Fit(ctx, x, labels)
					require.NoError(b, err)
				}
				for fit(); b.Loop(); {
					fit()
				}
			})
		}
	}
}
