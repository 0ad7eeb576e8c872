// Benchmarks times gpuaccel and its peers on the same jobs in one run, checks the quality of every
// result, and prints the ratios. docs/performance.md has the method and the current figures.
//
//	go run ./benchmarks [flags] [JOB ...]
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
)

type config struct {
	dir, keep, python string
	scale             float64
	runners           []string
	repeats           int
	kernels           bool
	timeout           time.Duration
}

func main() {
	var c config
	pflag.StringVar(&c.dir, "dir", filepath.Join(os.TempDir(), "gpuaccel-workloads"), "where the workloads are kept")
	pflag.Float64Var(&c.scale, "scale", 1, "the fraction of each workload's rows to use")
	pflag.StringSliceVar(&c.runners, "runners", []string{"gpu", "cpu", "flashlib", "sklearn"}, "any of gpu, cpu, flashlib, flashlib16, sklearn, umap-learn, hdbscan")
	pflag.StringVar(&c.keep, "keep", "", "a folder to save each runner's result in")
	pflag.StringVar(&c.python, "python", "python3", "a Python with NumPy, and the peers")
	pflag.IntVar(&c.repeats, "repeats", 5, "timed GPU calls, after one to warm up")
	pflag.DurationVar(&c.timeout, "timeout", 30*time.Minute, "the limit for one peer on one job")
	pflag.BoolVar(&c.kernels, "kernels", false, "also time each kernel, in one more call")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, c, pflag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c config, names []string) (failures error) {
	if c.repeats < 1 || !(c.scale > 0) {
		return errors.New("--repeats and --scale must be positive")
	}
	if len(names) == 0 {
		names = []string{jobs[0].name, jobs[1].name, jobs[2].name}
	}
	all := maps.Clone(studies)
	for _, j := range jobs {
		all[j.name] = j.run
	}
	for _, name := range names {
		if all[name] == nil {
			return fmt.Errorf("no job %q; there are %v", name, slices.Sorted(maps.Keys(all)))
		}
	}
	accel.Install()
	fmt.Printf("%d cores", runtime.GOMAXPROCS(0))
	if devices, err := accel.Devices(); err == nil {
		fmt.Printf(", %s", devices[0].Name)
	}
	fmt.Printf(", scale %v\n", c.scale)
	for _, name := range names {
		failures = errors.Join(failures, all[name](ctx, c))
	}
	return failures
}

func (j job) run(ctx context.Context, c config) error {
	results, err := c.measure(ctx, j)
	report(os.Stdout, j, results)
	return errors.Join(err, checkQuality(j, results))
}
