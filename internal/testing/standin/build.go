// Package standin builds and controls a stand-in for the NVIDIA driver, for tests only. It runs the
// real kernel sources on the CPU, and is strict where the real driver forgives. It is never a back
// end, and never a source of timings.
package standin

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/cpu"
)

// ErrUnavailable is a machine or build on which the stand-in cannot be had.
var ErrUnavailable = errors.New("the stand-in driver is unavailable")

// checkout is the module's folder. It is found from where a test starts, since -trimpath leaves it out of the program.
var checkout = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Build compiles the stand-in, unless it is cached, and returns the path of its libcuda.so.1.
func Build() (string, error) {
	compiler, err := exec.LookPath(cmp.Or(os.Getenv("CXX"), "c++"))
	if err != nil {
		return "", fmt.Errorf("%w: it needs a C++ compiler (%w)", ErrUnavailable, err)
	}
	native, kernels := filepath.Join(checkout, "internal", "testing", "standin", "native"), filepath.Join(checkout, "kernels")
	own, _ := filepath.Glob(filepath.Join(native, "*"))
	device := cudaFiles(kernels)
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

// cudaFiles lists the CUDA sources and headers in a folder and below it.
func cudaFiles(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); ext == ".cu" || ext == ".cuh" {
			files = append(files, path)
		}
		return err
	})
	return files
}

// compilerFlags asks for -O1, since most kernels run for less time than -O2 would spend on them.
func compilerFlags() []string {
	flags := []string{
		"-std=c++17", "-O1", "-fno-exceptions", "-fPIC", "-fvisibility=hidden", "-DGPUACCEL_STANDIN", "-fno-strict-aliasing", "-fno-math-errno",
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
	sources = slices.DeleteFunc(sources, func(source string) bool { return filepath.Ext(source) != ".cu" && filepath.Ext(source) != ".cpp" })
	objects := make([]string, len(sources))
	dir := filepath.Dir(library)
	header := sync.OnceValues(func() (string, error) { return precompiledHeader(compiler, flags, dir) })
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, source := range sources {
		group.Go(func() (err error) {
			objects[i], err = object(compiler, flags, source, dir, header)
			return err
		})
	}
	err := group.Wait()
	_ = os.Remove(filepath.Join(dir, systemHeader+".gch")) // it is large, and there is none if every object was kept
	if err != nil {
		return err
	}
	if _, err := run(compiler, objects, "-shared", "-o", library+".partial"); err != nil {
		return err
	}
	return os.Rename(library+".partial", library)
}

const systemHeader = "system.h"

// precompiledHeader returns a header of what every kernel includes from the standard library. Parsing that takes longer than
// compiling most kernels.
func precompiledHeader(compiler string, flags []string, dir string) (string, error) {
	path := filepath.Join(dir, systemHeader)
	if err := os.WriteFile(path, []byte("#include <math.h>\n#include <stdlib.h>\n#include <tuple>\n"), 0o600); err != nil {
		return "", err
	}
	_, err := run(compiler, flags, "-x", "c++-header", path, "-o", path+".gch")
	return path, err
}

// object compiles one source, unless an earlier build has, so that editing one kernel costs little.
// dir is this build's own folder. Objects are kept in its parent, named after their preprocessed text,
// which holds no paths, so that checkouts share them.
func object(compiler string, flags []string, source, dir string, header func() (string, error)) (string, error) {
	text, err := run(compiler, flags, "-x", "c++", "-E", "-P", source)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%.8x.o", filepath.Base(source), sha256.Sum256(fmt.Append(text, compiler, compilerFlags())))
	kept, partial := filepath.Join(filepath.Dir(dir), name), filepath.Join(dir, name)
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	included, err := header()
	if err != nil {
		return "", err
	}
	if _, err := run(compiler, flags, "-include", included, "-x", "c++", "-c", source, "-o", partial); err != nil {
		return "", err
	}
	return kept, os.Rename(partial, kept)
}

func run(compiler string, first []string, rest ...string) ([]byte, error) {
	output, err := exec.Command(compiler, slices.Concat(first, rest)...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("building the stand-in driver: %w\n%s", err, failure.Stderr)
	}
	return output, err
}
