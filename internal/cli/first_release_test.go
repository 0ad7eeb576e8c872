package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// The first release's command fitted the models in testdata/first_release to trees.csv, and printed transcript.txt, in which
// each command line follows a dollar sign.
func TestTheFirstReleasesCommandLinesPrintTheSame(t *testing.T) {
	recorded, err := filepath.Abs("testdata/first_release")
	require.NoError(t, err)
	workspace(t)
	require.NoError(t, os.CopyFS(".", os.DirFS(recorded)))
	replay := func(t *testing.T) {
		steps := strings.Split(readText(t, "transcript.txt"), "$ ")[1:]
		require.NotEmpty(t, steps)
		for _, step := range steps {
			line, want, _ := strings.Cut(step, "\n")
			isTable := strings.HasSuffix(line, "--format csv") // which is printed to the process's own standard output
			if isTable {
				line += " --out out.csv"
			}
			got, _ := expectStatus(t, 0, line)
			if isTable {
				got = readText(t, "out.csv")
			}
			expectAtLeast(t, parseOutput(t, want), parseOutput(t, got), line)
		}
	}
	t.Run("as written", replay)

	models, err := filepath.Glob("*.model")
	require.NoError(t, err)
	for _, path := range models {
		model, err := estimators.Load[estimators.Model](path)
		require.NoError(t, err)
		require.NoError(t, estimators.Save(path, model))
	}
	t.Run("saved again", replay)
}

// parseOutput returns an object of JSON, or the columns of a CSV table by name.
func parseOutput(t *testing.T, text string) map[string]any {
	parsed := map[string]any{}
	if strings.HasPrefix(text, "{") {
		require.NoError(t, json.Unmarshal([]byte(text), &parsed))
		return parsed
	}
	lines := strings.Fields(text)
	require.NotEmpty(t, lines)
	for col, name := range strings.Split(lines[0], ",") {
		var cells []any
		for _, line := range lines[1:] {
			cell := strings.Split(line, ",")[col]
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				cells = append(cells, number)
			} else {
				cells = append(cells, cell)
			}
		}
		parsed[strconv.Itoa(col)+" "+name] = cells
	}
	return parsed
}

// expectAtLeast allows round-off, and keys that want lacks.
func expectAtLeast(t *testing.T, want, got any, place string) {
	t.Helper()
	if !assert.IsType(t, want, got, place) {
		return
	}
	switch want := want.(type) {
	case map[string]any:
		for key, value := range want {
			if assert.Contains(t, got, key, place) {
				expectAtLeast(t, value, got.(map[string]any)[key], place+": "+key)
			}
		}
	case []any:
		require.Len(t, got, len(want), place)
		for i, value := range want {
			expectAtLeast(t, value, got.([]any)[i], place)
		}
	case float64:
		approx.Equal(t, want, got.(float64), approx.Tolerance{Rel: 1e-9, Abs: 1e-12}, place)
	default:
		assert.Equal(t, want, got, place)
	}
}
