package release

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/release/listing"
)

func goTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "go %v\n%s", args, output)
	return string(output)
}

const program = `package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func main() {
	X, _ := estimators.FromRows([][]float32{{0}, {1}, {10}, {11}})
	model, err := estimators.KMeans{NClusters: 2}.Fit(context.Background(), X)
	fmt.Println("inertia", model.Inertia(), err)
	fmt.Println(metrics.AdjustedRandScore([]int{0, 0, 1, 1}, model.Labels()))
}
`

// pipelineProgram reaches methods by reflection, which a test program cannot check, since the linker drops none of its methods.
const pipelineProgram = `package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/estimators"
)

func main() {
	X, _ := estimators.FromRows([][]float32{{0}, {1}, {10}, {11}})
	columns := estimators.ColumnTransformer{Remainder: estimators.MaxAbsScaler{}}
	model, err := estimators.Pipe(columns, estimators.KMeans{NClusters: 2}).Fit(context.Background(), X)
	fmt.Printf("inertia %.6g %v\n", 11*11*model.Last().Inertia(), err)
}
`

func TestAProgramOutsideTheCheckoutNeedsOnlyGo(t *testing.T) {
	root, dir, env := listing.Root(t), t.TempDir(), []string{"GOWORK=off"}
	sources(t, "./estimators") // or the go command would reuse this test's result after an edit
	for name, text := range map[string]string{"main.go": program, "go.sum": read(t, filepath.Join(root, "go.sum"))} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	library, binary := strings.TrimSuffix(module, "/"), filepath.Join(dir, "first.exe")
	goTool(t, dir, env, "mod", "init", "example.com/first")
	goTool(t, dir, env, "mod", "edit", "-require", library+"@v0.0.0", "-replace", library+"="+root)
	run := func(t *testing.T, env []string, flags ...string) string {
		// Setting GOFLAGS would drop the machine's own, such as -trimpath, and so compile everything again.
		goTool(t, dir, env, append([]string{"build", "-mod=mod", "-o", binary}, flags...)...)
		assert.LessOrEqual(t, len(read(t, binary)), 20_000_000, "the program's size in bytes")
		t.Setenv("GPUACCEL_ENABLED", "1")
		output, err := exec.Command(binary).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "inertia 1 <nil>")
		return string(output)
	}
	run(t, env)
	t.Run("links only its own kernels", func(t *testing.T) {
		if !cuda.Supported {
			t.Skip("this build has no kernel images")
		}
		// KMeans is built on distance and sparse, and on the kernels that every fit shares, in images and internal. The score needs none.
		assert.Equal(t, []string{"distance", "images", "internal", "kmeans", "sparse"}, linkedKernels(t, read(t, binary)))
	})
	t.Run("without cgo", func(t *testing.T) {
		if !gputest.Long() {
			t.Skip("compiles the library twice more; set GPUACCEL_TEST_LONG")
		}
		env := append(slices.Clip(env), "CGO_ENABLED=0")
		run(t, env)
		assert.Contains(t, run(t, env, "-tags", "nogpu"), `reason="no driver"`)
	})
	t.Run("a pipeline lets the linker drop unused methods", func(t *testing.T) {
		if !gputest.Long() {
			t.Skip("links every estimator; set GPUACCEL_TEST_LONG")
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(pipelineProgram), 0o600))
		for line := range strings.Lines(goTool(t, dir, env, "build", "-mod=mod", "-ldflags=-dumpdep", "-o", binary)) {
			require.NotContains(t, line, "<ReflectMethod>", "a method that is found by a variable name or index keeps every method")
		}
		output, err := exec.Command(binary).CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "inertia 1 <nil>")
	})
}

// linkedKernels returns, in order, the folders of kernels that have an image whose bytes are in a program.
func linkedKernels(t *testing.T, binary string) (folders []string) {
	kernels := filepath.Join(listing.Root(t), "kernels")
	require.NoError(t, fs.WalkDir(os.DirFS(kernels), ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".fatbin") && strings.Contains(binary, read(t, filepath.Join(kernels, path))) {
			folder, _, _ := strings.Cut(path, "/")
			folders = append(folders, folder)
		}
		return err
	}))
	return slices.Compact(folders)
}
