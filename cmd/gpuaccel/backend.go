package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
)

var modes = map[backendChoice]accel.Mode{"auto": accel.Auto, "gpu": accel.RequireGPU, "cpu": accel.CPUOnly}

// backendChoice is the value of --backend.
type backendChoice string

func backendFlag(flags *pflag.FlagSet) *backendChoice {
	b := new(backendChoice("auto"))
	flags.Var(b, "backend", "where to run; gpu fails rather than fall back")
	return b
}

func (b *backendChoice) String() string { return string(*b) }
func (b *backendChoice) Type() string   { return "auto|gpu|cpu" }

func (b *backendChoice) Set(name string) error {
	*b = backendChoice(strings.ToLower(name))
	if _, known := modes[*b]; !known {
		return errors.New("use auto, gpu or cpu")
	}
	return nil
}

func (b *backendChoice) context(ctx context.Context) context.Context {
	mode := modes[*b]
	if mode != accel.CPUOnly {
		accel.Install() // for its memory pool
	}
	return accel.WithMode(ctx, mode)
}
