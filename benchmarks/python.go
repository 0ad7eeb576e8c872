package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
)

var (
	//go:embed workloads.py
	workloadsScript string
	//go:embed peers.py
	peersScript string
)

// script runs Python source and returns the last line that it prints.
func (c config) script(ctx context.Context, source string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	command := exec.CommandContext(ctx, c.python, append([]string{"-c", source}, args...)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.python, errors.Join(err, ctx.Err()))
	}
	output = bytes.TrimSpace(output)
	return output[bytes.LastIndexByte(output, '\n')+1:], nil
}

// workload reads an input as float32, after writing it if it is not there yet.
func (c config) workload(ctx context.Context, name string) (path string, x *data.Matrix, err error) {
	scale := strconv.FormatFloat(c.scale, 'g', -1, 64)
	dir := filepath.Join(c.dir, scale)
	path = filepath.Join(dir, name+".npy")
	if x, err = dataio.ReadNPY(path); errors.Is(err, fs.ErrNotExist) {
		if _, err = c.script(ctx, workloadsScript, dir, name, "--scale", scale); err == nil {
			x, err = dataio.ReadNPY(path)
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("workload %s: %w", name, err)
	}
	values, err := data.ToSlice[float32](ctx, x)
	if err != nil {
		return "", nil, err
	}
	n, cols := x.Dims()
	x, err = data.FromSlice(n, cols, values)
	return path, x, err
}

func (c config) peer(ctx context.Context, name string, j job, input string) (r result, err error) {
	centers := filepath.Join(filepath.Dir(input), "centers.npy")
	timings, err := c.script(ctx, peersScript, name, input, strconv.Itoa(j.clusters), strconv.Itoa(j.iterations), centers)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(timings, &r); err != nil {
		return r, err
	}
	r.centers, err = dataio.ReadNPY(centers)
	return r, err
}
