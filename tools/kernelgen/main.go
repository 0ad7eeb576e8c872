// Kernelgen keeps what is derived from the CUDA sources under kernels/ up to date. docs/kernels.md describes its use.
//
//	kernelgen [flags] launchers   writes each package's typed launchers and list of images; it needs a C++ preprocessor
//	kernelgen [flags] images      compiles each source that has changed into a fatbin; it needs nvcc 12.9
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
)

func main() {
	log.SetFlags(0)
	dir := flag.String("dir", "../kernels", "the root of the kernel packages")
	check := flag.Bool("check", false, "change nothing, and fail if anything is out of date")
	only := flag.String("only", "", "build images for this architecture alone, such as sm_90a, and print resource use; for experiments")
	flag.Parse()
	if err := run(flag.Arg(0), *dir, *only, *check); err != nil {
		log.Fatal("kernelgen: ", err)
	}
}

// run works in the root of the kernel packages, so every path is relative to that, with forward slashes.
func run(step, dir, only string, check bool) error {
	if err := os.Chdir(dir); err != nil {
		return err
	}
	sources, err := find("*.cu")
	switch {
	case err != nil:
		return err
	case len(sources) == 0:
		return fmt.Errorf("%s has no CUDA sources", dir)
	case step == "launchers":
		return writeLaunchers(sources, check)
	case step == "images":
		return buildImages(sources, only, check)
	default:
		return fmt.Errorf("the step is %q; use launchers or images", step)
	}
}

// find lists the files, at any depth, whose names match a pattern.
func find(pattern string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		if matches, _ := path.Match(pattern, path.Base(file)); matches && err == nil && !entry.IsDir() {
			files = append(files, file)
		}
		return err
	})
	return files, err
}

func stale(file string) error {
	return fmt.Errorf("%s is out of date; run go generate ./kernels", file)
}

// removeOrphans deletes the generated files that match a pattern and that no source accounts for.
func removeOrphans(pattern string, wanted func(file string) bool, check bool) error {
	files, err := find(pattern)
	if err != nil {
		return err
	}
	for _, file := range files {
		if wanted(file) {
			continue
		}
		if check {
			return stale(file)
		}
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}
