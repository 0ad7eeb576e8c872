package lazy_test

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
)

func TestABuildThatFailsIsTriedAgain(t *testing.T) {
	ctx, value := t.Context(), lazy.New[int]()
	_, err := value.Get(ctx, func() (*int, error) { return new(1), io.EOF })
	require.ErrorIs(t, err, io.EOF)
	assert.Panics(t, func() { _, _ = value.Get(ctx, func() (*int, error) { panic("no memory") }) })
	assert.Nil(t, value.Built())
	got, err := value.Get(ctx, func() (*int, error) { return new(2), nil })
	require.NoError(t, err)
	assert.Equal(t, new(2), got)
}

func TestCallersShareOneBuildAndCanStopWaiting(t *testing.T) {
	value, want := lazy.New[int](), new(int)
	started, finish := make(chan struct{}), make(chan struct{})
	build := func() (*int, error) {
		close(started) // which a second build would panic at
		<-finish
		return want, nil
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			got, err := value.Get(t.Context(), build)
			assert.NoError(t, err)
			assert.Same(t, want, got)
		})
	}
	<-started
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := value.Get(cancelled, build)
	assert.ErrorIs(t, err, context.Canceled)
	close(finish)
	callers.Wait()
}
