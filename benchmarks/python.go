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
	"github.com/gpuaccel/gpuaccel/internal/matrix"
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

func (c config) path(name string) string {
	return filepath.Join(c.dir, strconv.FormatFloat(c.scale, 'g', -1, 64), name+".npy")
}

// lastRead caches a workload, for consecutive jobs that use it.
var lastRead struct {
	name string
	x    *data.Matrix
}

// workload reads an input as float32, after writing it if it is not there yet.
func (c config) workload(ctx context.Context, name string) (x *data.Matrix, err error) {
	if lastRead.name == name {
		return lastRead.x, nil
	}
	if x, err = dataio.ReadNPY(c.path(name)); errors.Is(err, fs.ErrNotExist) {
		if _, err = c.script(ctx, workloadsScript, filepath.Dir(c.path(name)), name, "--scale", fmt.Sprint(c.scale)); err == nil {
			x, err = dataio.ReadNPY(c.path(name))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("workload %s: %w", name, err)
	}
	values, err := data.ToSlice[float32](ctx, x)
	if err != nil {
		return nil, err
	}
	n, cols := x.Dims()
	if x, err = data.FromSlice(n, cols, values); err == nil {
		lastRead.name, lastRead.x = name, x
	}
	return x, err
}

func (c config) inputs(ctx context.Context, j job) (in inputs, err error) {
	if in.x, err = c.workload(ctx, j.workload); err != nil || j.target == "" {
		return in, err
	}
	y, err := dataio.ReadNPY(c.path(j.target))
	if err == nil {
		in.y, err = data.ToSlice[float64](ctx, y)
	}
	return in, err
}

func (c config) peer(ctx context.Context, name string, j job) (r result, err error) {
	y := "-"
	if j.target != "" {
		y = c.path(j.target)
	}
	timings, err := c.script(ctx, peersScript, append([]string{name, c.path(j.workload), y, c.path("result")}, j.args...)...)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(timings, &r); err != nil {
		return r, err
	}
	r.result, err = dataio.ReadNPY(c.path("result"))
	return r, err
}

// valuesOf returns the numbers of a workload, row after row, without a copy.
func valuesOf(workload *data.Matrix) []float32 { return matrix.Of(workload).OnHost().Float32s }
