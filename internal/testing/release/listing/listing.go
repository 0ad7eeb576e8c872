// Package listing holds the project to what it has published, in the files of the folder api.
package listing

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

const howToRecord = "GPUACCEL_TEST_RECORD_API=1 go test ./internal/testing/release ./internal/cli -run Listed"

// Root returns the top of the checkout. It skips the test in a bundle of test programs, which has no
// go.mod beside its testdata.
func Root(t testing.TB) string {
	root := reference.Root(t)
	if _, err := os.Stat(filepath.Join(root, "go.mod")); err != nil {
		t.Skip("needs the sources")
	}
	return root
}

// Published returns the lines of a file of the folder api.
func Published(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), "api", name))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// Check compares what there is today with a file of the folder api. Recording only ever adds lines.
func Check(t *testing.T, name string, current []string) {
	t.Helper()
	published := Published(t, name)
	if gone := without(published, current); len(gone) > 0 {
		require.Fail(t, strings.Join(gone, "\n"), "these lines of api/%s no longer hold, which breaks programs; see docs/compatibility.md", name)
	}
	added := without(current, published)
	switch {
	case len(added) == 0:
	case os.Getenv("GPUACCEL_TEST_RECORD_API") == "":
		assert.Fail(t, strings.Join(added, "\n"), "these are not in api/%s. If they are to be permanent, run\n%s", name, howToRecord)
	default:
		sorted := slices.Compact(slices.Sorted(slices.Values(current)))
		require.NoError(t, os.WriteFile(filepath.Join(Root(t), "api", name), []byte(strings.Join(sorted, "\n")+"\n"), 0o644))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
