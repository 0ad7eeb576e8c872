package kernels

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// kernelgen builds the generator, and returns a function that runs it on a tree of kernel packages.
func kernelgen(t *testing.T, step string) func(dir string, flags ...string) (string, error) {
	if _, err := os.Stat("../tools/kernelgen"); err != nil {
		t.Skip("needs the sources")
	}
	if _, err := exec.LookPath(cmp.Or(os.Getenv("CXX"), "c++")); err != nil && step == "launchers" && os.Getenv("CI") == "" {
		t.Skip("needs a C++ preprocessor")
	}
	// go test reruns a test when a file that it has looked at changes, but does not see what a subprocess reads.
	for _, dir := range []string{".", "../tools/kernelgen"} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			_, statErr := os.Stat(path)
			return cmp.Or(err, statErr)
		}))
	}
	program := filepath.Join(t.TempDir(), "kernelgen.exe")
	output, err := exec.Command("go", "build", "-C", "../tools", "-o", program, "./kernelgen").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(dir string, flags ...string) (string, error) {
		output, err := exec.Command(program, append(flags, "-dir", dir, step)...).CombinedOutput()
		return string(output), err
	}
}

// edited returns a copy of the kernel packages in which one file has a replacement.
func edited(t *testing.T, file, old, replacement string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(".")))
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	return dir
}

func TestImagesAreBuiltFromTheseSources(t *testing.T) {
	run := kernelgen(t, "images")
	output, err := run(".", "-check")
	require.NoError(t, err, output)

	output, err = run(edited(t, "graph/union_find.cuh", "above == parent", "parent == above"), "-check")
	assert.Error(t, err)
	assert.Contains(t, output, "density/images/boruvka.fatbin is out of date")
}

func TestLaunchersAreGeneratedFromTheseSources(t *testing.T) {
	run := kernelgen(t, "launchers")
	output, err := run(".", "-check")
	require.NoError(t, err, output)
}

func TestStaleLaunchersAreNoticed(t *testing.T) {
	gputest.RequireThorough(t) // each run preprocesses every kernel
	run := kernelgen(t, "launchers")

	// The Hopper kernels do not run on the stand-in, so nothing else would notice.
	output, err := run(edited(t, "kmeans/argmin_hopper.cu", "int* labels, AmbiguousRows ambiguous", "AmbiguousRows ambiguous, int* labels"), "-check")
	assert.Error(t, err)
	assert.Contains(t, output, "kmeans/launchers_gen.go is out of date")

	output, err = run(edited(t, "density/task.cuh", "u64 need;", "int need;"))
	assert.Error(t, err)
	assert.Contains(t, output, "need: int is not a pointer")
}
