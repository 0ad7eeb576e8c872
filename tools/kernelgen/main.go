// Kernelgen compiles each CUDA source of the kernels package into a fatbin, and records beside it
// the hashes of the files that went in. An image whose record still holds is left alone.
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
	"regexp"
	"slices"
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
	if only != "" {
		args = append(args, "-Xptxas", "-v")
	}

	sources, err := filepath.Glob(filepath.Join(dir, "cuda", "*.cu"))
	if err != nil {
		return err
	}
	for _, source := range sources {
		image := filepath.Join(dir, "images", strings.TrimSuffix(filepath.Base(source), ".cu"))
		record, err := hashes(source)
		if err != nil {
			return err
		}
		earlier, _ := os.ReadFile(image + ".sha256")
		if string(earlier) == record {
			continue
		}
		if only != "" {
			record += "built only for " + only + "\n" // fails the freshness test, so that it is not shipped
		}
		if string(earlier) == record {
			continue
		}
		compile := exec.Command(nvcc, append(args, "-o", filepath.Join("images", filepath.Base(image)+".fatbin"), filepath.Join("cuda", filepath.Base(source)))...)
		compile.Dir, compile.Stdout, compile.Stderr = dir, os.Stdout, os.Stderr
		if err := compile.Run(); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		if err := os.WriteFile(image+".sha256", []byte(record), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var include = regexp.MustCompile(`(?m)^#include "(\w+\.cuh)"`)

// hashes lists a source and every header that it reaches, as sha256sum does.
func hashes(source string) (string, error) {
	var record strings.Builder
	names := []string{filepath.Base(source)}
	for i := 0; i < len(names); i++ {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(source), names[i]))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&record, "%x  %s\n", sha256.Sum256(text), names[i])
		for _, match := range include.FindAllStringSubmatch(string(text), -1) {
			if !slices.Contains(names, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return record.String(), nil
}
