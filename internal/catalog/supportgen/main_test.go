package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func TestThePageIsFresh(t *testing.T) {
	got, err := os.ReadFile(filepath.Join(listing.Root(t), "docs", "support.md"))
	require.NoError(t, err)
	require.Equal(t, page(), string(got), "run go generate ./estimators")
}
