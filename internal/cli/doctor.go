package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

func doctorCommand() command {
	return command{
		name: "doctor", purpose: "Check the driver and run a kernel on each GPU",
		details:  "It says what to fix, and exits with status 1, when no GPU is usable.",
		examples: []string{"gpuaccel doctor", "CUDA_VISIBLE_DEVICES=1 gpuaccel doctor"},
		define:   func(*pflag.FlagSet) action { return doctor },
	}
}

func doctor(ctx context.Context, _ []string, stdout, _ io.Writer) error {
	fmt.Fprintf(stdout, "CPU: %s/%s, %d threads. The CPU path works without a GPU, and gives the same answers.\n",
		runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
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
