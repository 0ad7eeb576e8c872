//go:build unix

package dataio_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestAStalledPipeObeysTheContext(t *testing.T) {
	for _, opened := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "pipe")
		require.NoError(t, syscall.Mkfifo(path, 0o600))
		open := func() {
			writer, err := os.OpenFile(path, os.O_RDWR, 0)
			require.NoError(t, err)
			t.Cleanup(func() { _ = writer.Close() })
			_, err = writer.WriteString("a,b\n1,2\n")
			require.NoError(t, err)
		}
		if opened {
			open()
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := dataio.Read(ctx, path, options{})
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded, "with a writer: %v", opened)
		open() // ends the wait for a writer
	}
}
