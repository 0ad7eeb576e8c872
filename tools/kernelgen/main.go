// Kernelgen compiles each CUDA source of the kernels package into a
// fatbin, and records the hashes of the sources that it used.
//
// It needs nvcc 12.9, on PATH or in $NVCC: images from CUDA 13 do not load on CUDA 12 drivers.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var targets = []string{
	"arch=compute_75,code=sm_75",
	"arch=compute_80,code=sm_80",
	"arch=compute_90a,code=sm_90a",
	"arch=compute_100,code=sm_100",
	"arch=compute_120,code=sm_120",
	"arch=compute_80,code=compute_80", // PTX, for architectures to come
}

func main() {
	log.SetFlags(0)
	dir := flag.String("dir", "../kernels", "the kernels package")
	only := flag.String("only", "", "build for this architecture alone, such as sm_90a, and print resource use; for experiments")
	flag.Parse()
	if err := generate(*dir, *only); err != nil {
		log.Fatal("kernelgen: ", err)
	}
}

func generate(dir, only string) error {
	nvcc := os.Getenv("NVCC")
	if nvcc == "" {
		nvcc = "nvcc"
	}
	version, err := exec.Command(nvcc, "--version").Output()
	if err != nil || !bytes.Contains(version, []byte("release 12.9")) {
		return fmt.Errorf("%s is not nvcc 12.9; see docs/architecture.md", nvcc)
	}
	args := []string{"-fatbin", "-std=c++17", "-O3", "--threads", "0", "-Xfatbin", "-compress-all", "-Werror", "all-warnings"}
	for _, target := range targets {
		if only == "" || strings.HasSuffix(target, only) {
			args = append(args, "-gencode", target)
		}
	}
	var hashes bytes.Buffer
	if only != "" {
		args = append(args, "-Xptxas", "-v")
		fmt.Fprintln(&hashes, "built only for", only) // fails the freshness test, so that it is not shipped
	}

	sources, err := filepath.Glob(filepath.Join(dir, "cuda", "*.cu*"))
	if err != nil {
		return err
	}
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		fmt.Fprintf(&hashes, "%x  %s\n", sha256.Sum256(text), filepath.Base(source))
		name, compiles := strings.CutSuffix(filepath.Base(source), ".cu")
		if !compiles {
			continue
		}
		compile := exec.Command(nvcc, append(args, "-o", filepath.Join("images", name+".fatbin"), filepath.Join("cuda", name+".cu"))...)
		compile.Dir, compile.Stdout, compile.Stderr = dir, os.Stdout, os.Stderr
		if err := compile.Run(); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return os.WriteFile(filepath.Join(dir, "images", "sources.sha256"), hashes.Bytes(), 0o644)
}
