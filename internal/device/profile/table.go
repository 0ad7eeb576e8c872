package profile

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const none = "-"

// MethodTable prints Methods.
func (t *Totals) MethodTable() string {
	return tables(t.Methods(), []string{"Method"}, func(s Site) []string { return []string{s.Method} })
}

// LineTable prints Lines. File names leave out the folder that they all share.
func (t *Totals) LineTable() string {
	rows := t.Lines()
	shared := sharedFolder(rows)
	return tables(rows, []string{"Line", "Method"}, func(s Site) []string {
		if s.File == "" {
			return []string{"(unknown)", s.Method}
		}
		return []string{fmt.Sprintf("%s:%d", strings.TrimPrefix(s.File, shared), s.Line), s.Method}
	})
}

// tables prints the totals, and under them the reasons for the calls on the CPU.
func tables(rows []Row, heads []string, label func(Site) []string) string {
	totals := [][]string{slices.Concat(heads, []string{
		"GPU calls", "GPU time", "CPU calls", "CPU time", "Failed", "Uploaded", "Downloaded", "Transfer time", "Peak memory",
	})}
	reasons := [][]string{slices.Concat(heads, []string{"On the CPU because", "Calls"})}
	for _, r := range rows {
		totals = append(totals, append(label(r.Site),
			strconv.Itoa(r.GPUCalls), formatTime(r.GPUTime), strconv.Itoa(r.CPUCalls), formatTime(r.CPUTime), strconv.Itoa(r.Failures),
			formatBytes(r.Uploads.Bytes), formatBytes(r.Downloads.Bytes), formatTime(r.Uploads.Time+r.Downloads.Time), formatBytes(r.PeakBytes)))
		for _, reason := range slices.Sorted(maps.Keys(r.Fallbacks)) {
			reasons = append(reasons, append(label(r.Site), reason, strconv.Itoa(r.Fallbacks[reason])))
		}
	}
	if len(reasons) == 1 {
		return align(totals, len(heads))
	}
	return align(totals, len(heads)) + "\n" + align(reasons, len(heads)+1)
}

// align sets the first columns, which hold words, to the left and the rest to the right.
func align(lines [][]string, wordColumns int) string {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for i := range wordColumns {
		widths[i] = -widths[i]
	}
	var text strings.Builder
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = fmt.Sprintf("%*s", widths[i], cell)
		}
		fmt.Fprintln(&text, strings.Join(cells, "  "))
	}
	return text.String()
}

func sharedFolder(rows []Row) (shared string) {
	for i, r := range slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.File == "" }) {
		if i == 0 {
			shared, _ = path.Split(r.File)
		}
		for !strings.HasPrefix(r.File, shared) {
			shared, _ = path.Split(strings.TrimSuffix(shared, "/"))
		}
	}
	return shared
}

func formatTime(d time.Duration) string {
	switch {
	case d == 0:
		return none
	case d < time.Second:
		return fmt.Sprintf("%.3f ms", d.Seconds()*1e3)
	default:
		return fmt.Sprintf("%.3f s", d.Seconds())
	}
}

func formatBytes(bytes int64) string {
	switch {
	case bytes == 0:
		return none
	case bytes < 1024:
		return fmt.Sprintf("%d B", bytes)
	}
	size, prefixes := float64(bytes)/1024, "KMGTPE"
	for size >= 1024 {
		size, prefixes = size/1024, prefixes[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[0])
}
