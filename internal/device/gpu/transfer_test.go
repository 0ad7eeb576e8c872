package gpu_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
)

func inSession(ctx context.Context, work func(*gpu.Session) error) error {
	device, err := gpu.Chosen(ctx)
	if err != nil {
		return err
	}
	return gpu.Run(ctx, device, work)
}

func counting(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	return values
}

func TestRoundTrip(t *testing.T) {
	const cols, stride = 1001, 1500
	for _, rows := range []int{1, 500, 5003} {
		values := counting(rows * stride)
		var want []float32
		for row := range slices.Chunk(values, stride) {
			want = append(want, row[:cols]...)
		}
		usage, got := gpu.Usage{Tracing: true}, make([]float32, len(want))
		err := inSession(gpu.WithUsage(memres.WithResource(gputest.GPU(t), memres.Async()), &usage), func(s *gpu.Session) error {
			p := s.Alloc(4 * len(want))
			s.Upload(p, gpu.Source{Bytes: gpu.Bytes(values), Rows: rows, RowBytes: 4 * cols, Stride: 4 * stride})
			return gpu.Get(s, got, p)
		})
		traced := 0
		for _, span := range usage.Spans {
			traced += span.Bytes
		}
		require.NoError(t, err)
		approx.Slices(t, want, got, approx.Tolerance{}, "%d rows", rows)
		assert.Equal(t, slices.Repeat([]int{4 * len(want)}, 4), []int{usage.Uploads.Bytes, usage.Downloads.Bytes, usage.PeakBytes, traced / 2}, "%d rows", rows)
	}
}

// feedRing passes values through two buffers, and returns the first and last of each part. What it
// queues on a part is a fill, which would spoil the next part at that address if it ran late.
func feedRing(ctx context.Context, values []float32, partSize int) (ends []float32, err error) {
	err = inSession(ctx, func(s *gpu.Session) error {
		slots := []cuda.Ptr{s.Alloc(4 * partSize), s.Alloc(4 * partSize)}
		var parts []gpu.Part
		for part := range slices.Chunk(values, partSize) {
			parts = append(parts, gpu.Part{To: slots[len(parts)%2], From: gpu.Dense(part)})
		}
		ends = make([]float32, 2*len(parts))
		return s.Feed(parts, func(i int) {
			if i%3 == 2 {
				_ = gpu.Get(s, ends[2*i:][:1], parts[i].To)
				_ = gpu.Get(s, ends[2*i+1:][:1], parts[i].To.Add(parts[i].From.Size()-4))
			}
			s.Fill(parts[i].To, 0, 4*partSize)
		})
	})
	return ends, err
}

func TestFeedWaitsBeforeItOverwrites(t *testing.T) {
	const partSize = 700_000
	ctx := gputest.GPU(t)
	pinned, err := memres.NewPinned[float32](6*partSize, 0)
	require.NoError(t, err)
	defer pinned.Close()
	copy(pinned.Slice(), counting(6*partSize))
	for _, values := range [][]float32{counting(6 * partSize), pinned.Slice()} {
		got, err := feedRing(ctx, values, partSize)
		require.NoError(t, err)
		assert.Equal(t, []float32{4: 2 * partSize, 3*partSize - 1, 10: 5 * partSize, 6*partSize - 1}, got)
	}
}

func TestFaultsInThePipeline(t *testing.T) {
	values := counting(600_000)
	faults.RunAgainst(t, []any{[]float32{4: 400_000, 599_999}, true}, 0, func(ctx context.Context) (any, error) {
		back := make([]float32, len(values))
		ends, err := feedRing(gpu.WithUsage(ctx, &gpu.Usage{Tracing: true}), values, 200_000)
		err = errors.Join(err, inSession(ctx, func(s *gpu.Session) error { return gpu.Get(s, back, gpu.Put(s, values)) }))
		return []any{ends, slices.Equal(back, values)}, err
	})
}

func TestGetAheadIsNotOvertakenByWhatItLetsBeQueued(t *testing.T) {
	for _, n := range []int{3, 1<<19 + 1, 3<<20 + 5} {
		values, got, after := counting(n), make([]float32, n), []float32{1}
		err := inSession(gputest.GPU(t), func(s *gpu.Session) error {
			p := gpu.Put(s, values)
			return errors.Join(gpu.GetAhead(s, got, p, func() { s.Fill(p, 0, 4*n) }), gpu.Get(s, after, p.Add(4*(n-1))))
		})
		require.NoError(t, err)
		approx.Slices(t, values, got, approx.Tolerance{}, "%d values", n)
		assert.Equal(t, []float32{0}, after, "%d values", n)
	}
}
