package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// fitPoints finds the centres (0, 1) and (8, 7), with an inertia of 4.
const fitPoints = "fit KMeans points.npy --set init=[[0,0],[9,9]] "

// workspace moves to a new directory that holds points.npy.
func workspace(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Cleanup(func() { toggle.Set(false) })
	writeRows(t, "points.npy", [][]float64{{0, 0}, {0, 2}, {8, 6}, {8, 8}})
}

func writeRows[T float32 | float64](t *testing.T, path string, rows [][]T) {
	t.Helper()
	x, err := data.FromRows(rows)
	require.NoError(t, err)
	require.NoError(t, dataio.WriteNPY(path, x))
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func readMatrix(t *testing.T, path string) *data.Matrix {
	t.Helper()
	x, err := dataio.ReadNPY(path)
	require.NoError(t, err)
	return x
}

func tableIn(t *testing.T, path string) *dataio.Table {
	t.Helper()
	table, err := dataio.Read(t.Context(), path, dataio.ReadOptions{})
	require.NoError(t, err)
	return table
}

// expectStatus runs a command line, whose arguments hold no spaces.
func expectStatus(t *testing.T, want int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	got := run(t.Context(), strings.Fields(line), &out, &errOut)
	assert.Equal(t, want, got, "the status of %s\n%s%s", line, &out, &errOut)
	return out.String(), errOut.String()
}

func succeed(t *testing.T, line string) string {
	t.Helper()
	stdout, stderr := expectStatus(t, 0, line)
	assert.Empty(t, stderr, line)
	return stdout
}

func refuse(t *testing.T, status int, line, cause string) {
	t.Helper()
	stdout, stderr := expectStatus(t, status, line)
	assert.Empty(t, stdout, line)
	assert.Contains(t, stderr, cause, line)
}

// expectText ignores the width of spaces.
func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		assert.Contains(t, strings.Join(strings.Fields(text), " "), part)
	}
}

func expectFile(t *testing.T, path string, cols int, want ...float64) {
	t.Helper()
	got := readMatrix(t, path)
	assert.True(t, mat.Equal(got, mat.NewDense(len(want)/cols, cols, want)), "%s holds\n%v\nwant %v", path, mat.Formatted(got), want)
}

// attribute returns the numbers in one of a saved model's attributes, in order.
func attribute(t *testing.T, model, name string) []float64 {
	t.Helper()
	var d struct{ Attributes map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "inspect --json "+model)), &d))
	return numbers(t, string(d.Attributes[name]))
}

func numbers(t *testing.T, text string) (values []float64) {
	t.Helper()
	for _, number := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[],\n", r) }) {
		value, err := strconv.ParseFloat(number, 64)
		require.NoError(t, err)
		values = append(values, value)
	}
	return values
}

// expectClose compares what the command printed or saved with the right numbers.
func expectClose(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	assert.NoError(t, reference.Rule{Compare: "close", Rtol: 1e-6, Atol: 1e-9}.Check(got, want), "got %v", got)
}

func expectFileCount(t *testing.T, want int) {
	t.Helper()
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, entries, want, "files in the directory")
}

func TestHelp(t *testing.T) {
	for _, c := range commands() {
		for _, line := range []string{"help", "--help", "-h"} {
			expectText(t, succeed(t, line), c.name+" "+c.purpose, "Examples:")
		}
		for _, line := range []string{c.name + " --help", c.name + " argument -h", "help " + c.name} {
			expectText(t, succeed(t, line), c.synopsis(), "Examples: gpuaccel "+c.name)
		}
	}
	for _, e := range registry() {
		expectText(t, succeed(t, "fit --help"), e.name)
		expectText(t, succeed(t, "help "+strings.ToLower(e.name)), "gpuaccel fit "+e.name)
	}
	expectText(t, succeed(t, "help KMeans"), "n_clusters an integer of at least 1", "cannot change the answer: algorithm, copy_x")
}

func TestUsageErrors(t *testing.T) {
	workspace(t)
	for line, cause := range map[string]string{
		"":                          "Usage:",
		"train":                     `unknown command "train"`,
		"help train":                `unknown command "train"`,
		"fit KMeans":                "DATA is missing",
		"doctor now":                `unexpected argument "now"`,
		"fit Forest points.npy":     "this release has AgglomerativeClustering, DBSCAN",
		fitPoints + "--fast":        "--fast",
		fitPoints + "--out":         "needs an argument",
		fitPoints + "--out=":        "--out is empty",
		fitPoints + "--backend tpu": "use auto, gpu or cpu",
		fitPoints + "--target 0":    "KMeans has no target",
	} {
		refuse(t, exitUsage, line, cause)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestInterruptedFitLeavesTheOldFiles(t *testing.T) {
	workspace(t)
	writeText(t, "m", "old")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stderr strings.Builder
	cancelOnProgress := writerFunc(func(b []byte) (int, error) {
		cancel()
		return stderr.Write(b)
	})
	status := run(ctx, strings.Fields(fitPoints+"--set verbose=1 --out m --result r.npy"), io.Discard, cancelOnProgress)
	assert.Equal(t, exitInterrupted, status)
	assert.Equal(t, "old", readText(t, "m"))
	expectText(t, stderr.String(), "iterating 1/300", interruptedMessage)
	expectFileCount(t, 2)
}

func TestReportsAFailureToPrint(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m")
	full := writerFunc(func([]byte) (int, error) { return 0, errors.New("disk full") })
	for _, line := range []string{fitPoints, "predict m points.npy", "inspect m", "inspect m --json"} {
		var stderr strings.Builder
		assert.Equal(t, exitFailure, run(t.Context(), strings.Fields(line), full, &stderr), line)
		expectText(t, stderr.String(), "disk full")
	}
}
