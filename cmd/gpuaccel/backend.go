package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
)

var modes = map[backend]accel.Mode{"auto": accel.Auto, "gpu": accel.RequireGPU, "cpu": accel.CPUOnly}

// backend is the value of --backend.
type backend string

func backendFlag(flags *pflag.FlagSet) *backend {
	b := new(backend("auto"))
	flags.Var(b, "backend", "where to run; gpu fails rather than fall back")
	return b
}

func (b *backend) String() string { return string(*b) }
func (b *backend) Type() string   { return "auto|gpu|cpu" }

func (b *backend) Set(name string) error {
	*b = backend(strings.ToLower(name))
	if _, known := modes[*b]; !known {
		return errors.New("use auto, gpu or cpu")
	}
	return nil
}

func (b *backend) context(ctx context.Context) context.Context {
	mode := modes[*b]
	if mode != accel.CPUOnly {
		accel.Install() // for its memory pool
	}
	return accel.WithMode(ctx, mode)
}
