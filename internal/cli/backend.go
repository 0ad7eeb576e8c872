package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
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

func (b *backendChoice) setDevices(list string) error {
	b.devices = []int{}
	if strings.EqualFold(list, "all") {
		return b.checkDevices()
	}
	for field := range strings.SplitSeq(list, ",") {
		id, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || id < 0 {
			return errors.New("use all, or IDs such as 0,1; 'gpuaccel doctor' lists them")
		}
		b.devices = append(b.devices, id)
	}
	return b.checkDevices()
}

func (b *backendChoice) checkDevices() error {
	if b.devices != nil && modes[b.name] == accel.CPUOnly {
		return errors.New("--devices chooses GPUs, and --backend cpu uses none")
	}
	return nil
}

// shareMachine narrows the choice to this rank's part of its machine: one GPU, or its share of those in --devices.
func (b *backendChoice) shareMachine(rank, ranks int) {
	listed := b.devices != nil
	if modes[b.name] == accel.CPUOnly || !listed && os.Getenv("GPUACCEL_DEVICES") != "" {
		return
	}
	ids := b.devices
	if len(ids) == 0 {
		present, _ := accel.Devices() // the fit says why there are none
		for _, device := range present {
			ids = append(ids, device.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	b.devices = []int{ids[rank%len(ids)]}
	for i := rank + ranks; listed && i < len(ids); i += ranks {
		b.devices = append(b.devices, ids[i])
	}
}
