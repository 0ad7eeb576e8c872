package memres_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// These examples have no Output comment, since it would make them fail on a machine without a GPU.
func TestExamplesThatNeedAGPU(t *testing.T) {
	gputest.GPU(t)
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	ExampleWithResource()
	ExamplePool()
	ExampleResource()
	require.NoError(t, out.Close())
	text, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	require.Equal(t, "32000 bytes in use\n{Current:0 Peak:1 Total:1}\ntrue\n", string(text))
}
