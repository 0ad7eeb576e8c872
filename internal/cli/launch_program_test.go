package cli

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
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
			if err := play(step); err != nil {
				log.Fatal(err)
			}
		}
	default:
		m.Run()
	}
}

// play takes one step of the program.
func play(step string) (err error) {
	fit := func(ctx context.Context) error {
		_, err := cluster.KMeans{NClusters: 2}.Fit(ctx, mat.NewDense(4, 2, []float64{0, 0, 0, 2, 8, 6, 8, 8}))
		return err
	}
	switch verb, value, _ := strings.Cut(step, "="); verb {
	case "fit":
		return fit(context.Background())
	case "fit-on-cpu":
		return fit(accel.WithMode(context.Background(), accel.CPUOnly))
	case "fit-on-gpu":
		return fit(accel.WithMode(context.Background(), accel.RequireGPU))
	case "child":
		return exec.Command(os.Args[0], asProgram, value).Run()
	case "enabled":
		fmt.Println(accel.Enabled())
	case "getenv":
		fmt.Printf("[%s]\n", os.Getenv(value))
	case "echo":
		_, err = io.Copy(io.MultiWriter(os.Stdout, os.Stderr), os.Stdin)
	case "exit":
		status, err := strconv.Atoi(value)
		if err != nil {
			return err
		}
		os.Exit(status)
	case "panic":
		panic("the program crashed")
	case "kill":
		self, err := os.FindProcess(os.Getpid())
		if err != nil {
			return err
		}
		_ = self.Kill()
		_, err = io.Copy(io.Discard, os.Stdin) // waits for the signal to arrive
		return err
	case "wait":
		fmt.Println("ready")
		_, err = io.Copy(io.Discard, os.Stdin)
	case "catch":
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, syscall.SIGTERM)
		fmt.Println("ready")
		fmt.Println(<-caught)
	default:
		fmt.Printf("argument %q\n", step)
	}
	return err
}
