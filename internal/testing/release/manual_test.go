package release

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

// given is the variables that the manual's code may use without declaring them.
const given = `var (
	ctx                                   context.Context
	err                                   error
	X, x, newRows, ownRows, queries       *data.Matrix
	embedding, coef, proba, centers       mat.Matrix
	embeddings                            [][]float32
	batches                               chan mat.Matrix
	y, weights, ownTargets, intercept     []float64
	row, dst                              []float64
	row32                                 []float32
	classes, labels, predicted, clusters  []int
	species                               dataio.Labels
	search                                *neighbors.NearestNeighborsModel
	classifier                            *linear.LogisticRegressionModel
	rows, cols                            int
	devicePointer                         uintptr
	model, saved                          *cluster.KMeansModel
	world                                 *mpi.World
	results                               *dataio.Table
	record                                arrow.Record
	reader                                array.RecordReader
	writer                                io.Writer
	fill                                  func([]float32)
)`

var otherImports = []string{
	"context", "database/sql", "errors", "fmt", "io", "log", "log/slog", "math", "math/rand/v2", "os", "time", "gonum.org/v1/gonum/mat",
	"github.com/apache/arrow/go/v17/arrow", "github.com/apache/arrow/go/v17/arrow/array",
}

var (
	goBlock    = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	anyCode    = regexp.MustCompile("(?ms)^```.*?^```|`[^`\n]*`")
	importDecl = regexp.MustCompile(`(?s)\Aimport (\(.*?\n\)|".*?")\n`)
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob(filepath.Join(listing.Root(t), "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, found)
	return append(found, filepath.Join(listing.Root(t), "README.md"))
}

func TestTheManualsCodeCompiles(t *testing.T) {
	paths := append(publicPackages(t), otherImports...)
	imports := newImporter(t, paths)
	header := "package manual\nimport (\"" + strings.Join(paths, `"; "`) + "\")\n"
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			code, line := text[at[2]:at[3]], 1+strings.Count(text[:at[2]], "\n")
			from := func(line int) string { return fmt.Sprintf("\n//line %s:%d\n", page, line) }
			if strings.HasPrefix(code, "package ") {
				compile(t, imports, true, from(line)+code)
				continue
			}
			own := importDecl.FindString(code)
			body := from(line+strings.Count(own, "\n")) + code[len(own):]
			compile(t, imports, false, "package manual"+from(line)+own, header+given+"\nfunc _() error {"+body+"return nil\n}")
		}
	}
}

// compile lets a fragment, unlike a whole program, leave variables and imports unused.
func compile(t *testing.T, imports types.Importer, whole bool, sources ...string) {
	t.Helper()
	positions := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(positions, "", source, 0)
		if !assert.NoError(t, err) {
			return
		}
		files = append(files, file)
	}
	config := types.Config{Importer: imports, Error: func(err error) {
		if whole || !strings.Contains(err.Error(), " and not used") {
			assert.NoError(t, err)
		}
	}}
	_, _ = config.Check("manual", positions, files, nil) // config.Error has reported every error
}

func TestTheManualsLinksResolve(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(anyCode.ReplaceAllString(read(t, page), ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); assert.NoError(t, err, "%s links to %s", page, match[1]) && anchor != "" {
				assert.Contains(t, anchors(read(t, target)), anchor, "%s links to %s", page, match[1])
			}
		}
	}
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := strings.ToLower(link.ReplaceAllString(match[1], ""))
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(words, ""), " ", "-"))
	}
	return names
}
