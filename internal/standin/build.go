// Package standin builds and controls a stand-in for the NVIDIA driver, for tests only. It runs the
// real kernel sources on the CPU, and is strict where the real driver forgives. It is never a back
// end, and never a source of timings.
package standin

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/cpu"
)

// ErrUnavailable is a machine or build on which the stand-in cannot be had.
var ErrUnavailable = errors.New("the stand-in driver is unavailable")

// Build compiles the stand-in, unless it is cached, and returns the path of its libcuda.so.1.
func Build() (string, error) {
	compiler, err := exec.LookPath(cmp.Or(os.Getenv("CXX"), "c++"))
	if err != nil {
		return "", fmt.Errorf("%w: it needs a C++ compiler (%w)", ErrUnavailable, err)
	}
	_, self, _, _ := runtime.Caller(0)
	native, kernels := filepath.Join(filepath.Dir(self), "native"), filepath.Join(filepath.Dir(self), "..", "..", "kernels", "cuda")
	own, _ := filepath.Glob(filepath.Join(native, "*"))
	device, _ := filepath.Glob(filepath.Join(kernels, "*"))
	if len(own) == 0 || len(device) == 0 {
		return "", fmt.Errorf("%w: its sources are not in %s", ErrUnavailable, native)
	}
	sources, flags := slices.Concat(device, own), compilerFlags()

	dir, err := cacheFolder(sources, append([]string{compiler}, flags...))
	if err != nil {
		return "", err
	}
	// The test programs of several packages start at once, and one build is enough.
	unlock, err := lockFolder(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	library := filepath.Join(dir, "libcuda.so.1")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	return library, compile(compiler, append(flags, "-I", native), sources, library)
}

func compilerFlags() []string {
	flags := []string{
		"-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-DGPUACCEL_STANDIN", "-fno-strict-aliasing", "-fno-math-errno",
		"-ffp-contract=off", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-Wno-psabi",
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		flags = append(flags, "-mavx2", "-mfma")
	}
	return flags
}

// cacheFolder is named after everything that goes into the build.
func cacheFolder(sources, command []string) (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, command)
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		_, _ = hash.Write(text)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "gpuaccel", fmt.Sprintf("standin-%x", hash.Sum(nil)[:8]))
	return dir, os.MkdirAll(dir, 0o700)
}

func compile(compiler string, flags, sources []string, library string) error {
	run := func(args ...string) error {
		if output, err := exec.Command(compiler, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("building the stand-in driver: %w\n%s", err, output)
		}
		return nil
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	link := []string{"-shared", "-o", library + ".partial"}
	for _, source := range sources {
		if kind := filepath.Ext(source); kind == ".cu" || kind == ".cpp" {
			object := filepath.Join(filepath.Dir(library), filepath.Base(source)+".o")
			defer func() { _ = os.Remove(object) }()
			link = append(link, object)
			group.Go(func() error { return run(slices.Concat(flags, []string{"-x", "c++", "-c", source, "-o", object})...) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := run(link...); err != nil {
		return err
	}
	return os.Rename(library+".partial", library)
}
