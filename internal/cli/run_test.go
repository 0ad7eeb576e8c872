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

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// fitPoints finds the centres (0, 1) and (8, 7), with an inertia of 4.
const fitPoints = "fit KMeans points.npy --set init=[[0,0],[9,9]] "

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workspace moves to a new directory that holds points.npy.
func workspace(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Cleanup(func() { toggle.Set(false) })
	writeRows(t, "points.npy", [][]float64{{0, 0}, {0, 2}, {8, 6}, {8, 8}})
}

func writeRows[T float32 | float64](t *testing.T, path string, rows [][]T) {
	t.Helper()
	check(t, dataio.WriteNPY(path, must(data.FromRows(rows))))
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

// expectStatus runs a command line, whose arguments hold no spaces.
func expectStatus(t *testing.T, want int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	if got := run(t.Context(), strings.Fields(line), &out, &errOut); got != want {
		t.Errorf("%s: status %d, want %d\n%s%s", line, got, want, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func succeed(t *testing.T, line string) string {
	t.Helper()
	stdout, stderr := expectStatus(t, 0, line)
	if stderr != "" {
		t.Errorf("%s: wrote %q to standard error", line, stderr)
	}
	return stdout
}

func refuse(t *testing.T, status int, line, cause string) {
	t.Helper()
	if stdout, stderr := expectStatus(t, status, line); stdout != "" || !strings.Contains(stderr, cause) {
		t.Errorf("%s: printed %q and the error %q; want only an error with %q", line, stdout, stderr, cause)
	}
}

// expectText ignores the width of spaces.
func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func expectFile(t *testing.T, path string, cols int, want ...float64) {
	t.Helper()
	if got := must(dataio.ReadNPY(path)); !mat.Equal(got, mat.NewDense(len(want)/cols, cols, want)) {
		t.Errorf("%s holds\n%v\nwant %v", path, mat.Formatted(got), want)
	}
}

// attribute returns the numbers in one of a saved model's attributes, in order.
func attribute(t *testing.T, model, name string) []float64 {
	t.Helper()
	var d struct{ Attributes map[string]json.RawMessage }
	check(t, json.Unmarshal([]byte(succeed(t, "inspect --json "+model)), &d))
	return numbers(string(d.Attributes[name]))
}

func numbers(text string) (values []float64) {
	for _, number := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[],\n", r) }) {
		values = append(values, must(strconv.ParseFloat(number, 64)))
	}
	return values
}

func expectClose(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if err := (reference.Rule{Compare: "close", Rtol: 1e-6, Atol: 1e-9}).Check(got, want); err != nil {
		t.Errorf("got %v: %v", got, err)
	}
}

func expectFileCount(t *testing.T, want int) {
	t.Helper()
	if entries := must(os.ReadDir(".")); len(entries) != want {
		t.Errorf("the directory holds %v, want %d files", entries, want)
	}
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
		"fit Forest points.npy":     "this release has DBSCAN, HDBSCAN, KMeans",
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
	if status != exitInterrupted || string(must(os.ReadFile("m"))) != "old" {
		t.Errorf("got status %d, or the old file changed", status)
	}
	expectText(t, stderr.String(), "iterating 1/300", interruptedMessage)
	expectFileCount(t, 2)
}

func TestReportsAFailureToPrint(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m")
	full := writerFunc(func([]byte) (int, error) { return 0, errors.New("disk full") })
	for _, line := range []string{fitPoints, "predict m points.npy", "inspect m", "inspect m --json"} {
		var stderr strings.Builder
		if status := run(t.Context(), strings.Fields(line), full, &stderr); status != exitFailure {
			t.Errorf("%s: status %d", line, status)
		}
		expectText(t, stderr.String(), "disk full")
	}
}
