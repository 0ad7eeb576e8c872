package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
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
	fmt.Fprintf(table, "\n%s\tresident ms\tfrom host ms\t%s\t\n", j.name, j.lossName)
	for _, r := range results {
		resident := "-"
		if r.ResidentMS > 0 {
			resident = fmt.Sprintf("%.1f", r.ResidentMS)
		}
		fmt.Fprintf(table, "  %s\t%s\t%.1f\t%.9g\t%s\n", r.runner, resident, r.HostMS, r.loss, remark(r, results))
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
		fmt.Fprintf(w, "    %-20s %8.2f ms in %d\n", name, times[name].Seconds()*1e3, launches[name])
	}
}

// remark gives the particulars of our calls, and for a peer how much faster we are.
func remark(r result, results []result) string {
	if r.ours() {
		return strings.TrimPrefix(fmt.Sprintf("%s, Go memory +%.1f%%", r.remark, 100*r.hostShare), ", ")
	}
	var ratios []string
	if gpu := find(results, "gpu"); gpu != nil && r.ResidentMS > 0 {
		ratios = append(ratios, fmt.Sprintf("our GPU path is %.2fx as fast resident, %.2fx from host", r.ResidentMS/gpu.ResidentMS, r.HostMS/gpu.HostMS))
	} else if gpu != nil {
		ratios = append(ratios, fmt.Sprintf("our GPU path is %.0fx as fast from host", r.HostMS/gpu.HostMS))
	}
	if cpu := find(results, "cpu"); cpu != nil && r.ResidentMS == 0 {
		ratios = append(ratios, fmt.Sprintf("our CPU path is %.2fx as fast", r.HostMS/cpu.HostMS))
	}
	return strings.Join(ratios, "; ")
}

// checkQuality fails if our back ends differ where they must not, or if a peer's result is clearly better.
func checkQuality(j job, results []result) (failures error) {
	gpu, cpu := find(results, "gpu"), find(results, "cpu")
	if j.sameBits && gpu != nil && cpu != nil && (!slices.Equal(gpu.labels, cpu.labels) || !mat.Equal(gpu.result, cpu.result)) {
		failures = fmt.Errorf("%s: the GPU and the CPU disagree", j.name)
	}
	for _, ours := range results {
		for _, other := range results {
			if ours.ours() && !(ours.loss <= other.loss*(1+j.relativeSlack)+j.slack) {
				failures = errors.Join(failures, fmt.Errorf("%s: %s reached %g, and %s %g", j.name, ours.runner, ours.loss, other.runner, other.loss))
			}
		}
	}
	return failures
}
