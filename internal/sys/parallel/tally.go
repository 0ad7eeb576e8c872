package parallel

import "sync/atomic"

// Tally counts the work that several goroutines finish, so that one of them can report it: a user's progress callback must run
// on the goroutine that called Fit. Its zero value is ready to use.
type Tally struct{ unreported atomic.Int64 }

// Add counts some work.
func (t *Tally) Add(done int) { t.unreported.Add(int64(done)) }

// Flush reports the work since the last call, if there is any.
func (t *Tally) Flush(report func(done int)) {
	if done := t.unreported.Swap(0); done > 0 {
		report(int(done))
	}
}
