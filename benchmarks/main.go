// Benchmarks times gpuaccel and its peers on the same jobs in one run, checks the quality of every
// result, and prints the ratios. docs/performance.md has the method and the current figures.
//
//	go run ./benchmarks [flags] [JOB ...]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
)

// job is a KMeans fit: from the first rows for a fixed number of iterations, or, if that is zero,
// with every default.
type job struct {
	name, workload       string
	clusters, iterations int
}

var jobs = []job{
	{"kmeans-tall", "tall", 64, 20},
	{"kmeans-mid", "mid", 1024, 20},
	{"kmeans-embed", "embed", 1024, 20},
	{"kmeans-tall-default", "tall", 64, 0},
	{"kmeans-mid-default", "mid", 1024, 0},
	{"kmeans-embed-default", "embed", 1024, 0},
	{"kmeans-fashion", "fashion", 10, 0},
}

type config struct {
	dir, python string
	scale       float64
	runners     []string
	repeats     int
	timeout     time.Duration
}

func main() {
	var c config
	pflag.StringVar(&c.dir, "dir", filepath.Join(os.TempDir(), "gpuaccel-workloads"), "where the workloads are kept")
	pflag.Float64Var(&c.scale, "scale", 1, "the fraction of each workload's rows to use")
	pflag.StringSliceVar(&c.runners, "runners", []string{"gpu", "cpu", "flashlib", "sklearn"}, "any of gpu, cpu, flashlib, flashlib16, sklearn")
	pflag.StringVar(&c.python, "python", "python3", "a Python with NumPy, and the peers")
	pflag.IntVar(&c.repeats, "repeats", 5, "timed GPU fits, after one to warm up")
	pflag.DurationVar(&c.timeout, "timeout", 30*time.Minute, "the limit for one peer on one job")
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
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	accel.Install()
	fmt.Printf("%d cores", runtime.GOMAXPROCS(0))
	if devices, err := accel.Devices(); err == nil {
		fmt.Printf(", %s", devices[0].Name)
	}
	fmt.Printf(", scale %v\n", c.scale)
	for _, j := range chosen {
		results, err := c.measure(ctx, j)
		report(os.Stdout, j, results)
		failures = errors.Join(failures, err, checkQuality(j, results))
	}
	return failures
}

func choose(names []string) ([]job, error) {
	if len(names) == 0 {
		return jobs[:3], nil
	}
	var chosen []job
	for _, name := range names {
		i := slices.IndexFunc(jobs, func(j job) bool { return j.name == name })
		if i < 0 {
			known := make([]string, len(jobs))
			for i, j := range jobs {
				known[i] = j.name
			}
			return nil, fmt.Errorf("no job %q; there are %v", name, known)
		}
		chosen = append(chosen, jobs[i])
	}
	return chosen, nil
}
