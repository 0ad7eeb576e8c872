package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

// A GPU host may have no Go, so the test binary also plays the command and the program under it.
const (
	asCommand = "as-command"
	asProgram = "as-program"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == asCommand:
		os.Args = os.Args[1:]
		Main()
	case len(os.Args) > 1 && os.Args[1] == asProgram:
		for _, step := range os.Args[2:] {
			play(step)
		}
	default:
		m.Run()
	}
}

// play takes one step of the program.
func play(step string) {
	fit := func(ctx context.Context) {
		must(cluster.KMeans{NClusters: 2}.Fit(ctx, must(data.FromRows([][]float64{{0, 0}, {0, 2}, {8, 6}, {8, 8}}))))
	}
	switch verb, value, _ := strings.Cut(step, "="); verb {
	case "fit":
		fit(context.Background())
	case "fit-on-cpu":
		fit(accel.WithMode(context.Background(), accel.CPUOnly))
	case "fit-on-gpu":
		fit(accel.WithMode(context.Background(), accel.RequireGPU))
	case "child":
		must(exec.Command(must(os.Executable()), asProgram, value).Output())
	case "enabled":
		fmt.Println(accel.Enabled())
	case "getenv":
		fmt.Printf("[%s]\n", os.Getenv(value))
	case "echo":
		must(io.Copy(io.MultiWriter(os.Stdout, os.Stderr), os.Stdin))
	case "exit":
		os.Exit(must(strconv.Atoi(value)))
	case "panic":
		panic("the program crashed")
	case "kill":
		_ = must(os.FindProcess(os.Getpid())).Kill()
		must(io.Copy(io.Discard, os.Stdin))
	case "wait":
		fmt.Println("ready")
		must(io.Copy(io.Discard, os.Stdin))
	case "catch":
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGTERM)
		fmt.Println("ready")
		fmt.Println(<-caught)
	default:
		fmt.Printf("argument %q\n", step)
	}
}
