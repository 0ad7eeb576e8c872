package profile

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Site is a method and the place that calls it.
type Site struct {
	File   string
	Line   int
	Method string
}

// Row is the sum of some calls.
type Row struct {
	Site
	GPUCalls, CPUCalls, Failures int
	GPUTime, CPUTime             time.Duration
	Uploads, Downloads           Traffic
	PeakBytes                    int64
	Fallbacks                    map[string]int
}

// Totals adds up calls. It keeps one row for each site, so the program's text bounds its size.
// The zero value is empty, and it is safe for concurrent use.
type Totals struct {
	mutex sync.Mutex
	sites rowSet
}

// Add counts one call.
func (t *Totals) Add(r Record) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.sites == nil {
		t.sites = rowSet{}
	}
	row := t.sites.at(Site{r.File, r.Line, r.Method})
	call := Row{Uploads: r.Uploads, Downloads: r.Downloads, PeakBytes: r.PeakBytes}
	switch r.Backend {
	case GPU:
		call.GPUCalls, call.GPUTime = 1, r.Duration
	case CPU:
		call.CPUCalls, call.CPUTime = 1, r.Duration
		row.Fallbacks[r.Reason]++
	}
	if r.Failed {
		call.Failures = 1
	}
	row.add(&call)
}

// Methods returns a row for each method, the most time first.
func (t *Totals) Methods() []Row {
	rows := t.grouped(func(s Site) Site { return Site{Method: s.Method} })
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.GPUTime+b.CPUTime, a.GPUTime+a.CPUTime), cmp.Compare(a.Method, b.Method))
	})
	return rows
}

// Lines returns a row for each site, in the order of the source.
func (t *Totals) Lines() []Row {
	rows := t.grouped(func(s Site) Site { return s })
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Method, b.Method))
	})
	return rows
}

// grouped returns sums that share no memory with t.
func (t *Totals) grouped(key func(Site) Site) []Row {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	groups := rowSet{}
	for site, row := range t.sites {
		groups.at(key(site)).add(row)
	}
	rows := make([]Row, 0, len(groups))
	for _, row := range groups {
		rows = append(rows, *row)
	}
	return rows
}

type rowSet map[Site]*Row

func (s rowSet) at(site Site) *Row {
	if s[site] == nil {
		s[site] = &Row{Site: site, Fallbacks: map[string]int{}}
	}
	return s[site]
}

func (r *Row) add(other *Row) {
	r.GPUCalls += other.GPUCalls
	r.CPUCalls += other.CPUCalls
	r.Failures += other.Failures
	r.GPUTime += other.GPUTime
	r.CPUTime += other.CPUTime
	r.Uploads.add(other.Uploads)
	r.Downloads.add(other.Downloads)
	r.PeakBytes = max(r.PeakBytes, other.PeakBytes)
	for reason, count := range other.Fallbacks {
		r.Fallbacks[reason] += count
	}
}

func (t *Traffic) add(other Traffic) {
	t.Bytes += other.Bytes
	t.Time += other.Time
}
