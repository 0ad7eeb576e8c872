package release

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

const module = "github.com/gpuaccel/gpuaccel/"

// listings is the output of each "go list" so far, since many tests ask for the same.
var listings = map[string]string{}

// goList returns a line for each package.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	key := strings.Join(args, " ")
	if _, done := listings[key]; !done {
		command := exec.Command("go", append([]string{"list"}, args...)...)
		command.Dir, command.Stderr = listing.Root(t), os.Stderr
		output, err := command.Output()
		require.NoError(t, err, "go list %v", args)
		listings[key] = string(output)
	}
	return strings.FieldsFunc(listings[key], func(r rune) bool { return r == '\n' })
}

// publicPackages returns the import paths that docs/compatibility.md covers.
func publicPackages(t *testing.T) []string {
	return slices.DeleteFunc(goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."), func(path string) bool {
		return isInternal(path) || strings.HasPrefix(path, module+"kernels") || strings.HasPrefix(path, module+"fallback")
	})
}

func isInternal(path string) bool { return strings.Contains(path, "/internal/") }

// newImporter reads the compiler's export data for these packages and for all that they import.
func newImporter(t *testing.T, paths []string) types.Importer {
	exports := map[string]string{}
	for _, line := range goList(t, append([]string{"-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	// The go command reuses a test's result until a file that the test itself opened has changed.
	sources(t, paths...)
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}

// sources returns the text of the module's Go files that go into these packages.
func sources(t *testing.T, paths ...string) (texts []string) {
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`
	for _, path := range goList(t, append([]string{"-deps", "-f", files}, paths...)...) {
		texts = append(texts, read(t, path))
	}
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
