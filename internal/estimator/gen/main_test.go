package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func TestTheGeneratedFilesAreFresh(t *testing.T) {
	files, err := generate(listing.Root(t))
	require.NoError(t, err)
	require.Greater(t, len(files), 2, "no family was found")
	for path, want := range files {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "%s is stale; run go generate ./estimators", path)
	}
}
