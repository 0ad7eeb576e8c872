package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/env"
)

func doctorCommand() command {
	return command{
		name: "doctor", purpose: "Check the environment and the driver, and run a kernel on each GPU",
		details:  "It says what to fix, and exits with status 1, when no GPU is usable.",
		examples: []string{"gpuaccel doctor", "CUDA_VISIBLE_DEVICES=1 gpuaccel doctor"},
		define:   func(*pflag.FlagSet) action { return doctor },
	}
}

func doctor(ctx context.Context, _ []string, stdout, _ io.Writer) error {
	fmt.Fprintf(stdout, "CPU: %s/%s, %d threads. The CPU path works without a GPU, and gives the same answers.\n",
		runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	listVariables(ctx, stdout)
	firstUsable := -1
	for _, device := range listDevices(stdout) {
		fmt.Fprintf(stdout, "GPU %d: %s, compute capability %d.%d, %.1f GiB\n",
			device.Ordinal, device.Name, device.Major, device.Minor, float64(device.Memory)/(1<<30))
		err := backend.Probe(ctx, device)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, cuda.ErrNoDevice):
			fmt.Fprintf(stdout, "  %v\n", err)
		case err != nil:
			fmt.Fprintf(stdout, "  the test kernel failed: %v; look in nvidia-smi for faults and for programs that hold its memory, or update the driver\n", err)
		default:
			fmt.Fprintln(stdout, "  ran the test kernel correctly")
			describeCard(stdout, &device.Attributes)
			if firstUsable < 0 {
				firstUsable = device.Ordinal
			}
		}
	}
	switch {
	case firstUsable < 0:
		return errors.New("no GPU is usable; --backend auto and cpu run on the CPU")
	case firstUsable > 0:
		fmt.Fprintf(stdout, "Commands use GPU 0. Set CUDA_VISIBLE_DEVICES so that GPU %d comes first.\n", firstUsable)
	}
	return nil
}

// listDevices reports on the driver. Its errors say what to fix.
func listDevices(stdout io.Writer) []*cuda.Device {
	driver, err := cuda.Open()
	if err != nil {
		fmt.Fprintf(stdout, "Driver: %v\n", err)
		return nil
	}
	fmt.Fprintf(stdout, "Driver: supports CUDA %s\n", cuda.VersionString(driver.Version))
	devices, err := driver.Devices()
	if err != nil {
		fmt.Fprintf(stdout, "GPU: %v\n", err)
	}
	return devices
}

func listVariables(ctx context.Context, stdout io.Writer) {
	for _, s := range env.Settings() {
		if s.Problem != nil {
			fmt.Fprintf(stdout, "Environment: %v\n", s.Problem)
			continue
		}
		fmt.Fprintf(stdout, "Environment: %s=%q\n", s.Name, s.Value)
		switch s.Name {
		case env.ProfileDir:
			if info, err := os.Stat(s.Value); err != nil || !info.IsDir() {
				fmt.Fprintln(stdout, "  that is not a folder, so no profile can be written")
			}
		case env.Devices.Name:
			if _, err := gpu.Listed(ctx); err != nil {
				fmt.Fprintf(stdout, "  those GPUs cannot be used: %v\n", err)
			}
		}
	}
}

// describeCard says what kind of card a device is, and what that means for the library's speed.
func describeCard(stdout io.Writer, card *cuda.Attributes) {
	say := func(format string, args ...any) { fmt.Fprintf(stdout, "  "+format+"\n", args...) }
	if speed := card.Speed(); card.StatesSpeed() {
		say("estimated against an H100: memory %.2gx, tensor cores %.2gx, float64 %.2gx", speed.Memory, speed.Tensor, speed.Float64)
	}
	if card.SlowFloat64() {
		say("slow float64, at 1/%d of float32: expect less gain on linear models, decompositions, silhouettes and Manhattan distances,", card.Float64Ratio)
		say("  which Auto leaves on the CPU where that is faster; see docs/hardware.md")
	} else {
		say("a data-centre card with fast float64")
	}
	if card.Integrated {
		say("integrated: it shares the host's memory, so calls keep to a part of what is free there")
	}
	if card.HasWatchdog {
		say("it drives a display, whose watchdog ends a kernel that runs for seconds; launches are kept short")
	}
	if card.Major != 9 {
		say("gpuaccel has been run only on H100 and H200 cards; docs/hardware.md says how to check this one")
	}
}
