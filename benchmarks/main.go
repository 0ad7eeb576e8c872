// Benchmarks times gpuaccel and its peers on the same jobs in one run, checks the quality of every
// result, and prints the ratios. docs/performance.md has the method and the current figures.
//
//	go run ./benchmarks [flags] [JOB ...]
//
// A job's name may be a pattern, such as 'knn-*'.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
)

type config struct {
	dir, keep, python                string
	scale                            float64
	runners, skip, kinds             []string
	repeats, cpuRepeats              int
	sweepCols                        int
	kernels, fromHost, judge, beside bool
	patience, timeout                time.Duration
}

// bench is one run of the program.
type bench struct {
	config
	out                      io.Writer
	scratch                  string // a temporary folder, for the scripts and the results
	workloads, judges, peers module
	bystander                bystander
	loadedName               string
	loaded                   *data.Matrix
	results                  map[string][]result // by job, without their outcomes
}

func (c *config) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("benchmarks", pflag.ExitOnError)
	f.StringVar(&c.dir, "dir", filepath.Join(os.TempDir(), "gpuaccel-workloads"), "where the workloads are kept")
	f.Float64Var(&c.scale, "scale", 1, "the fraction of each workload's rows to use")
	f.StringSliceVar(&c.runners, "runners", []string{"gpu", "cpu", "flashlib", "sklearn"},
		"any of gpu, cpu, flashlib, flashlib16, cagra, torch, xgboost, lightgbm, faiss, sklearn, umap-learn, opentsne, hdbscan, pandas")
	f.StringSliceVar(&c.skip, "skip", nil, "jobs to leave out")
	f.StringVar(&c.keep, "keep", "", "a folder to save each runner's result in")
	f.StringVar(&c.python, "python", "python3", "a Python with NumPy, and the peers")
	f.IntVar(&c.repeats, "repeats", 5, "timed GPU calls, after one to warm up; the median counts")
	f.IntVar(&c.cpuRepeats, "cpu-repeats", 3, "timed CPU calls; the best counts")
	f.DurationVar(&c.patience, "patience", 2*time.Minute, "stop repeating a call after this long")
	f.DurationVar(&c.timeout, "timeout", 30*time.Minute, "the limit for one runner on one job")
	f.BoolVar(&c.fromHost, "from-host", true, "also time the GPU runners on data in host memory")
	f.BoolVar(&c.judge, "judge", true, "measure each result's quality")
	f.BoolVar(&c.kernels, "kernels", false, "also time each kernel, in one more call")
	f.BoolVar(&c.beside, "beside", false, "also time single queries of an index while the GPU does each job")
	f.StringSliceVar(&c.kinds, "kinds", []string{"*"}, "the kinds of data that a sweep compares with normal")
	f.IntVar(&c.sweepCols, "cols", 64, "the columns of a sweep's data")
	return f
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	accel.Install()
	err := run(ctx, os.Stdout, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, args []string) (failures error) {
	b := &bench{out: out, results: map[string][]result{}}
	flags := b.flags()
	if err := flags.Parse(args); err != nil {
		return err
	}
	if b.repeats < 1 || b.cpuRepeats < 1 || b.sweepCols < 1 || !(b.scale > 0) {
		return errors.New("--repeats, --cpu-repeats, --cols and --scale must be positive")
	}
	steps, workloads, err := b.plan(flags.Args())
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.open(ctx, workloads); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d cores", runtime.GOMAXPROCS(0))
	if devices, err := accel.Devices(); err == nil {
		fmt.Fprintf(out, ", %s", devices[0].Name)
	}
	fmt.Fprintf(out, ", scale %v\n", b.scale)
	for _, step := range steps {
		if ctx.Err() == nil {
			failures = errors.Join(failures, step(ctx, b))
		}
	}
	return failures
}

// step is a job or a study.
type step func(context.Context, *bench) error

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// plan returns the steps that the names call for, and the workloads of the jobs among them.
func (b *bench) plan(names []string) (steps []step, workloads []string, err error) {
	if len(names) == 0 {
		names = []string{"kmeans-tall", "kmeans-mid", "kmeans-embed"}
	}
	for _, name := range names {
		if study := studies[name]; study != nil {
			steps = append(steps, study)
			continue
		}
		known, found := slices.Sorted(maps.Keys(studies)), false
		for _, j := range jobs {
			known, found = append(known, j.name), found || matches(j.name, name)
			if matches(j.name, name) && !matches(j.name, b.skip...) {
				steps, workloads = append(steps, j.run), append(workloads, j.workload)
			}
		}
		if !found {
			return nil, nil, fmt.Errorf("no job %q; there are %v", name, known)
		}
	}
	return steps, workloads, nil
}

// open unpacks the scripts, and writes the workloads while the peers start. Nothing runs beside a timed call after that.
func (b *bench) open(ctx context.Context, workloads []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "gpuaccel-benchmarks"); err != nil {
		return err
	}
	// These two spread blocks of rows over the cores themselves.
	b.workloads = module{python: b.python, folder: b.scratch, name: "workloads", env: []string{"OPENBLAS_NUM_THREADS=1"}}
	b.judges = module{python: b.python, folder: b.scratch, name: "judges", env: b.workloads.env}
	b.peers = module{python: b.python, folder: b.scratch, name: "peers"}
	if err := os.CopyFS(b.scratch, scripts); err != nil || len(workloads) == 0 {
		return err
	}
	var starting sync.WaitGroup
	defer starting.Wait()
	starting.Go(func() {
		for _, peer := range slices.DeleteFunc(slices.Clone(b.runners), isOurs) {
			_ = b.peers.call(ctx, nil, "preload", peer) // its jobs report a peer that is missing
		}
	})
	_ = b.generate(ctx, workloads...) // a job tries again for its own, and reports the failure
	return nil
}

func (b *bench) close() {
	if b.bystander.index != nil {
		_ = b.bystander.index.Close()
	}
	b.judges.close()
	b.peers.close()
	_ = os.RemoveAll(b.scratch)
}

func (j job) run(ctx context.Context, b *bench) error {
	results, err := b.measure(ctx, j)
	report(b.out, j, results, b.results[j.baseline])
	err = errors.Join(err, checkQuality(j, slices.Concat(results, b.rivalsOf(j))))
	if err != nil {
		fmt.Fprintln(b.out, "  FAILED:", err)
		err = fmt.Errorf("%s failed", j.name)
	}
	for i := range results {
		results[i].outcome = outcome{}
	}
	b.results[j.name] = results
	return err
}
