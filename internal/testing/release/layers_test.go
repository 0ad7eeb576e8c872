package release

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

// layers is the architecture, from the top down. A package belongs to the longest of these folders that holds it.
// It may import packages of that folder and of lower rows, but not of another folder in its row.
var layers = [][]string{
	// What no part of the library may import.
	{"kernels/internal/kerneltest"},
	{"internal/testing"},
	{"cmd", "examples", "benchmarks", "python"},
	{"internal/cli", "internal/catalog/supportgen"},
	{"dataio", "plot", "mpi"},

	// Estimators.
	{"estimators"},
	{"internal/catalog", "internal/scorers"},
	{"mixture"},
	{"cluster", "manifold"},
	{"covariance", "decomposition", "ensemble", "kernelridge", "linear", "naivebayes", "neighbors", "preprocessing", "svm", "text"},
	{"metrics"},
	{"internal/estimator"},

	// Operations, and the choice of where to run them.
	{"internal/backend"},
	{"accel"},
	{"kernels", "fallback"},
	{"internal/num/grown", "internal/num/kdtree", "internal/num/packed", "internal/num/robust", "internal/num/rownorm", "internal/num/sparsegram", "internal/num/spectral", "internal/num/split", "internal/num/topk", "internal/num/vectors"},
	{"internal/ops"},
	{"internal/num"},

	// Matrices, and checks of arguments.
	{"internal/estimator/query"},
	{"internal/matrix/valid"},
	{"data"},
	{"internal/matrix"},

	// The device and the operating system.
	{"internal/device"},
	{"memres"},
	{"internal/device/cuda"},
	{"internal/device/dl", "internal/sys"},
}

func isWithin(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// layerOf returns a package's folder in layers, or "" if it has none, and that folder's row.
func layerOf(path string) (folder string, row int) {
	for i, folders := range layers {
		for _, f := range folders {
			if isWithin(path, f) && len(f) > len(folder) {
				folder, row = f, i
			}
		}
	}
	return folder, row
}

// checkImport says why one package may not import another. The paths are within the module.
func checkImport(from, to string) error {
	fromFolder, fromRow := layerOf(from)
	toFolder, toRow := layerOf(to)
	owner, _, isPrivate := strings.Cut(to, "/internal/")
	switch {
	case isPrivate && !isWithin(from, owner):
		return fmt.Errorf("it is private to %s", owner)
	case fromFolder != toFolder && toRow <= fromRow:
		return errors.New("it is not in a lower layer")
	case (toFolder == "kernels" || toFolder == "fallback") && !isWithin(from, toFolder) && from != "internal/backend":
		return errors.New("only internal/backend calls the operations")
	default:
		return nil
	}
}

// moduleImports returns what each of the module's packages imports from it, apart from in tests.
func moduleImports(t *testing.T) map[string][]string {
	sources(t, "./...") // or the go command would reuse this test's result after an edit
	all := map[string][]string{}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		var own []string
		for path := range strings.FieldsSeq(line) {
			if path, ok := strings.CutPrefix(path, module); ok {
				own = append(own, path)
			}
		}
		all[own[0]] = own[1:]
	}
	return all
}

func TestImportsGoOnlyDown(t *testing.T) {
	var used []string
	for from, imported := range moduleImports(t) {
		folder, _ := layerOf(from)
		assert.NotEmpty(t, folder, "%s is in no layer; add it to the table", from)
		used = append(used, folder)
		for _, to := range imported {
			assert.NoError(t, checkImport(from, to), "%s imports %s", from, to)
		}
	}
	assert.Subset(t, used, slices.Concat(layers...), "the table names a folder that has no package")
}

func TestTheLayersForbid(t *testing.T) {
	for _, c := range [][2]string{
		{"data", "accel"}, {"linear", "neighbors"}, {"internal/num/simd", "internal/ops"},
		{"estimators", "dataio"}, {"internal/cli", "internal/testing/approx"},
		{"kernels/knn", "fallback/knn"}, {"fallback/knn", "kernels/knn"}, {"kernels/knn", "kernels/internal/kerneltest"},
		{"cluster", "fallback/kmeans"}, {"internal/backend/shards", "kernels"}, {"cluster", "linear/internal/regress"},
	} {
		assert.Error(t, checkImport(c[0], c[1]), "%s imports %s", c[0], c[1])
	}
}

func TestEveryOperationHasKernelsAndAFallback(t *testing.T) {
	operations := map[string][]string{}
	for path := range moduleImports(t) {
		if side, operation, ok := strings.Cut(path, "/"); ok && !isWithin(operation, "internal") {
			operations[side] = append(operations[side], operation)
		}
	}
	require.NotEmpty(t, operations["kernels"])
	assert.ElementsMatch(t, operations["kernels"], operations["fallback"], "A is kernels, and B is fallback")
}

// A family with no suites_test.go would leave its estimators out of the suites, and no other test would fail.
func TestEveryFamilyRunsTheSuites(t *testing.T) {
	lists, err := filepath.Glob(filepath.Join(listing.Root(t), "*", "models_gen_test.go"))
	require.NoError(t, err)
	require.NotEmpty(t, lists)
	for _, list := range lists {
		suites := read(t, filepath.Join(filepath.Dir(list), "suites_test.go"))
		assert.Contains(t, suites, "conformance.Run(t, models,")
		assert.Contains(t, suites, "conformance.Faults(t, models,")
	}
}
