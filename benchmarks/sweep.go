package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// sweepPatience keeps a sweep short even where it finds a cliff.
const sweepPatience = 100 * time.Millisecond

// sweeps returns a step that times these operations on each kind of data, with our runners. It prints each time over
// that on normal rows, and the worst, and fails where the two back ends disagree.
func sweeps(operations ...job) step {
	return func(ctx context.Context, b *bench) (failures error) {
		chosen := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.name != "normal" && !matches(k.name, b.kinds...) })
		if len(chosen) == 1 && !matches("normal", b.kinds...) {
			return fmt.Errorf("no kind of data is named %v", b.kinds)
		}
		quick := *b
		quick.fromHost, quick.patience = false, min(b.patience, sweepPatience)
		for _, j := range operations {
			failures = errors.Join(failures, quick.sweep(ctx, j, chosen))
		}
		return failures
	}
}

// cliff is the kind of data on which a runner was slowest, against normal rows.
type cliff struct {
	kind  string
	ratio float64
}

// sweep takes the first kind as normal.
func (b *bench) sweep(ctx context.Context, j job, kinds []kind) (failures error) {
	runners := slices.DeleteFunc(slices.Clone(b.runners), func(runner string) bool { return !isOurs(runner) })
	values := make([]float32, b.scaled(j.rows)*b.sweepCols)
	normal, worst := map[string]float64{}, map[string]cliff{}
	fmt.Fprintf(b.out, "\nsweep-%s: %d x %d, in ms and over the time on normal rows\n", j.name, b.scaled(j.rows), b.sweepCols)
	for i, k := range kinds {
		results, err := b.timeKind(ctx, j, k, values, runners)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		line, remark := fmt.Sprintf("  %-16s", k.name), ""
		for _, r := range results {
			if i == 0 {
				normal[r.runner] = r.ms()
			}
			ratio := r.ms() / normal[r.runner]
			if ratio > worst[r.runner].ratio {
				worst[r.runner] = cliff{k.name, ratio}
			}
			line, remark = line+fmt.Sprintf("  %s %9.1f %6.2fx", r.runner, r.ms(), ratio), r.remark
		}
		if err = errors.Join(err, checkQuality(j, results)); err != nil {
			remark, failures = fmt.Sprint("FAILED: ", err), errors.Join(failures, fmt.Errorf("sweep-%s failed on %s", j.name, k.name))
		}
		fmt.Fprintf(b.out, "%s  %s\n", line, remark)
		if gpu := find(results, "gpu"); gpu != nil {
			reportKernels(b.out, gpu)
		}
	}
	if failures != nil {
		return failures // a kind that failed or ran out of time may be the worst
	}
	for _, runner := range runners {
		fmt.Fprintf(b.out, "  worst on the %s: %.2fx, on %s\n", runner, worst[runner].ratio, worst[runner].kind)
	}
	return nil
}

// timeKind draws a kind of data into values, and times a job on it.
func (b *bench) timeKind(ctx context.Context, j job, k kind, values []float32, runners []string) (results []result, err error) {
	x, err := k.draw(ctx, values, b.sweepCols)
	if err != nil {
		return nil, err
	}
	t, err := b.prepare(ctx, j, inputs{x: x})
	if err != nil {
		return nil, err
	}
	for _, runner := range runners {
		r, err := b.timeOurs(ctx, runner, t.run, inputs{x: x})
		if err != nil {
			return results, fmt.Errorf("%s: %w", runner, err)
		}
		results = append(results, r)
	}
	return results, nil
}
