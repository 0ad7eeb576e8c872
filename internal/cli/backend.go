package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
)

var modes = map[string]accel.Mode{"auto": accel.Auto, "gpu": accel.RequireGPU, "cpu": accel.CPUOnly}

// backendChoice is the value of --backend, with that of --devices.
type backendChoice struct {
	name    string
	devices []int // nil if not given, and empty for all
}

func backendFlag(flags *pflag.FlagSet) *backendChoice {
	b := &backendChoice{name: "auto"}
	flags.Var(b, "backend", "where to run; gpu fails rather than fall back")
	flags.Func("devices", "split the work among these GPUs, `IDS|all`", b.setDevices)
	return b
}

func (b *backendChoice) String() string { return b.name }
func (b *backendChoice) Type() string   { return "auto|gpu|cpu" }

func (b *backendChoice) Set(name string) error {
	b.name = strings.ToLower(name)
	if _, known := modes[b.name]; !known {
		return errors.New("use auto, gpu or cpu")
	}
	return b.checkDevices()
}

func (b *backendChoice) context(ctx context.Context) context.Context {
	mode := modes[b.name]
	if mode != accel.CPUOnly {
		accel.Install() // for its memory pool
	}
	if b.devices != nil {
		ctx = accel.WithDevices(ctx, b.devices...)
	}
	return accel.WithMode(ctx, mode)
}
