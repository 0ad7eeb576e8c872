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

// Check compares what there is today with a file of the folder api. Recording only ever adds lines.
func Check(t *testing.T, name string, current []string) {
	t.Helper()
	path := filepath.Join(Root(t), "api", name)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	published := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(published, current); len(gone) > 0 {
		t.Errorf("these lines of api/%s no longer hold, which breaks programs; see docs/compatibility.md\n%s", name, strings.Join(gone, "\n"))
		return
	}
	added := without(current, published)
	switch {
	case len(added) == 0:
	case os.Getenv("GPUACCEL_TEST_RECORD_API") == "":
		t.Errorf("these are not in api/%s. If they are to be permanent, run\n%s\n\n%s", name, howToRecord, strings.Join(added, "\n"))
	default:
		sorted := slices.Compact(slices.Sorted(slices.Values(current)))
		if err := os.WriteFile(path, []byte(strings.Join(sorted, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
