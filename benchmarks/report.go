package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/mat"
)

func find(results []result, runner string) *result {
	if i := slices.IndexFunc(results, func(r result) bool { return r.runner == runner }); i >= 0 {
		return &results[i]
	}
	return nil
}

func report(w io.Writer, j job, results []result) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tresident ms\tfrom host ms\tmean sq. distance\t\n", j.name)
	for _, r := range results {
		resident := "-"
		if r.ResidentMS > 0 {
			resident = fmt.Sprintf("%.1f", r.ResidentMS)
		}
		fmt.Fprintf(table, "  %s\t%s\t%.1f\t%.7g\t%s\n", r.runner, resident, r.HostMS, r.quality, remark(r, results))
	}
	_ = table.Flush()
	if ours := find(results, "gpu"); ours != nil {
		reportKernels(w, ours)
	}
}

func reportKernels(w io.Writer, r *result) {
	times, launches := map[string]time.Duration{}, map[string]int{}
	for _, span := range r.spans {
		times[span.Name] += span.Duration
		launches[span.Name]++
	}
	for _, name := range slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Compare(times[b], times[a]) }) {
		fmt.Fprintf(w, "    %-14s %8.2f ms in %d\n", name, times[name].Seconds()*1e3, launches[name])
	}
}

// remark gives the particulars of our fits, and for a peer how much faster we are on the same hardware.
func remark(r result, results []result) string {
	if r.model != nil {
		text := fmt.Sprintf("%d iterations, Go memory +%.1f%%", r.model.NIter(), 100*r.hostShare)
		if r.seedingMS > 0 {
			text += fmt.Sprintf(", seeded at %.1f ms", r.seedingMS)
		}
		return text
	}
	if cpu := find(results, "cpu"); cpu != nil && r.ResidentMS == 0 {
		return fmt.Sprintf("our CPU path is %.2fx as fast", r.HostMS/cpu.HostMS)
	}
	if gpu := find(results, "gpu"); gpu != nil && r.ResidentMS > 0 {
		return fmt.Sprintf("we are %.2fx as fast resident, %.2fx from host", r.ResidentMS/gpu.ResidentMS, r.HostMS/gpu.HostMS)
	}
	return ""
}

// checkQuality fails if our back ends differ at all, or if a peer found clearly better centres.
func checkQuality(j job, results []result) (failures error) {
	gpu, cpu := find(results, "gpu"), find(results, "cpu")
	if gpu != nil && cpu != nil && (!slices.Equal(gpu.model.Labels(), cpu.model.Labels()) || !mat.Equal(gpu.centers, cpu.centers)) {
		failures = fmt.Errorf("%s: the GPU and the CPU disagree", j.name)
	}
	// From one start, only the peers' rounding parts the runs. From different seeds, luck does.
	allowed := 1.002
	if j.iterations == 0 {
		allowed = 1.02
	}
	for _, ours := range results {
		for _, other := range results {
			if ours.model != nil && !(ours.quality <= allowed*other.quality) {
				failures = errors.Join(failures, fmt.Errorf("%s: %s reached %g, and %s %g", j.name, ours.runner, ours.quality, other.runner, other.quality))
			}
		}
	}
	return failures
}
