package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(listing.Root(t), "docs", name))
	require.NoError(t, err)
	return string(text)
}

func pythonDirections(t *testing.T) map[string]string {
	t.Helper()
	python, err := readDirections(filepath.Join(listing.Root(t), "python", "estimators.txt"))
	require.NoError(t, err)
	return python
}

func TestThePageIsFresh(t *testing.T) {
	require.Equal(t, page(pythonDirections(t)), readPage(t, "support.md"), "run go generate ./estimators")
}

func TestEachEstimatorIsOnThePageThatItLinksTo(t *testing.T) {
	for _, m := range models() {
		name := estimator.Describe(m).Name
		assert.True(t, strings.Contains(readPage(t, pageOf(m)), name), "%s does not name %s; see pages.go", pageOf(m), name)
	}
}

// The page says so.
func TestEveryEstimatorOfCumlAccelIsHere(t *testing.T) {
	var ours []string
	for _, m := range models() {
		ours = append(ours, estimator.Describe(m).Name)
	}
	assert.Subset(t, ours, inCuml)
}

func TestThePythonPageNamesTheClassesThatTheTableCannot(t *testing.T) {
	python, text := pythonDirections(t), readPage(t, "python.md")
	for _, m := range models() {
		delete(python, estimator.Describe(m).Name)
	}
	require.NotEmpty(t, python)
	for name := range python {
		assert.True(t, strings.Contains(text, name), "python.md does not name %s", name)
	}
}
