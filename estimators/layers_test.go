package estimators_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

const module = "github.com/gpuaccel/gpuaccel"

func goTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// requireCheckout skips a test in a bundle of test programs.
func requireCheckout(t *testing.T) {
	if _, err := os.Stat("../go.mod"); err != nil {
		t.Skip("needs the sources")
	}
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	requireCheckout(t)
	layers := [][]string{
		{"memres"}, {"data"}, {"kernels", "fallback"}, {"accel"}, {"metrics"},
		{"neighbors", "preprocessing", "decomposition", "linear"}, {"cluster", "manifold"}, {"estimators"},
	}
	leaves := []string{"dataio", "plot", "mpi", "internal/testing/standin", "internal/testing/gputest"}
	dependencies := map[string][]string{}
	for line := range strings.Lines(goTool(t, "..", nil, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		paths := strings.Fields(line)
		dependencies[paths[0]] = paths[1:]
	}
	for level, names := range layers {
		for _, name := range names {
			forbidden := slices.Concat(slices.Concat(layers[level:]...), leaves)
			if len(dependencies[module+"/"+name]) == 0 {
				t.Errorf("%s is not listed", name)
			}
			for _, dependency := range dependencies[module+"/"+name] {
				if other, ours := strings.CutPrefix(dependency, module+"/"); ours && slices.Contains(forbidden, other) {
					t.Errorf("%s depends on %s", name, other)
				}
			}
		}
	}
}

const program = `package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/estimators"
)

func main() {
	X, _ := estimators.FromRows([][]float32{{0}, {1}, {10}, {11}})
	model, err := estimators.KMeans{NClusters: 2}.Fit(context.Background(), X)
	fmt.Println("inertia", model.Inertia(), err)
}
`

func TestAProgramOutsideTheCheckoutNeedsOnlyGo(t *testing.T) {
	requireCheckout(t)
	dir, env := t.TempDir(), []string{"GOFLAGS=-mod=mod", "GOWORK=off"}
	root, err := filepath.Abs("..")
	sums, readErr := os.ReadFile("../go.sum")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	for name, text := range map[string]string{"main.go": program, "go.sum": string(sums)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	goTool(t, dir, env, "mod", "init", "example.com/first")
	goTool(t, dir, env, "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+root)
	run := func(t *testing.T, env []string, flags ...string) string {
		binary := filepath.Join(dir, "first.exe")
		goTool(t, dir, env, append([]string{"build", "-o", binary}, flags...)...)
		if info, err := os.Stat(binary); err != nil || info.Size() > 20e6 {
			t.Errorf("the program is %v, with error %v", info, err)
		}
		t.Setenv("GPUACCEL_ENABLED", "1")
		output, err := exec.Command(binary).CombinedOutput()
		if err != nil || !strings.Contains(string(output), "inertia 1 <nil>") {
			t.Errorf("it printed %q, with error %v", output, err)
		}
		return string(output)
	}
	run(t, env)
	t.Run("without cgo", func(t *testing.T) {
		if !gputest.Long() {
			t.Skip("compiles the library twice more; set GPUACCEL_TEST_LONG")
		}
		env := append(slices.Clip(env), "CGO_ENABLED=0")
		run(t, env)
		if got := run(t, env, "-tags", "nogpu"); !strings.Contains(got, `reason="no driver"`) {
			t.Errorf("built with nogpu, it printed %q", got)
		}
	})
}
