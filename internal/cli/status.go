package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gpuaccel/gpuaccel/data"
)

const (
	redrawEvery = 200 * time.Millisecond // so quick work draws nothing
	barWidth    = 20
	lineWidth   = 70
)

// status is standard error during long work: warnings and, on a terminal, one line that shows progress.
type status struct {
	mu          sync.Mutex
	w           io.Writer
	start       time.Time
	redraw      *time.Timer // nil where there is no line, or no longer one
	drawn       bool
	prefix      string // of every label
	label       string
	done, total int
}

func newStatus(stderr io.Writer) *status {
	s := &status{w: stderr, start: time.Now()}
	if isTerminal(stderr) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.redraw = time.AfterFunc(redrawEvery, s.draw)
	}
	return s
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(interface{ Stat() (os.FileInfo, error) })
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// show says what is under way. A total of zero is work of unknown length.
func (s *status) show(label string, done, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.label, s.done, s.total = s.prefix+label, done, total
}

// setPrefix says which round of the work the labels that follow belong to.
func (s *status) setPrefix(prefix string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prefix = prefix
}

// follow returns the progress function of a fit. A verbose one also prints every report.
func (s *status) follow(estimator string, verbose bool) func(data.Progress) {
	return func(at data.Progress) {
		s.show(estimator+": "+at.Stage, at.Done, at.Total)
		if verbose {
			s.print(fmt.Sprintf("%s %d/%d\n", at.Stage, at.Done, at.Total))
		}
	}
}

func (s *status) warn(format string, args ...any) {
	s.print("gpuaccel: warning: " + fmt.Sprintf(format, args...) + "\n")
}

func (s *status) print(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	fmt.Fprint(s.w, text)
}

func (s *status) draw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redraw == nil {
		return
	}
	line := fmt.Sprintf("%v  %s", time.Since(s.start).Truncate(time.Second), s.label)
	if s.total > 1 {
		filled := min(max(int(barWidth*float64(s.done)/float64(s.total)), 0), barWidth)
		line += fmt.Sprintf(" [%-*s] %d/%d", barWidth, strings.Repeat("#", filled), s.done, s.total)
	}
	// The cursor goes back to the margin, so that a log record overwrites the line rather than follows it.
	fmt.Fprintf(s.w, "\r%-*.*s\r", lineWidth, lineWidth, line)
	s.drawn = true
	s.redraw.Reset(redrawEvery)
}

func (s *status) erase() {
	if s.drawn {
		fmt.Fprintf(s.w, "\r%*s\r", lineWidth, "")
		s.drawn = false
	}
}

// close removes the line for good. Warnings still work.
func (s *status) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redraw != nil {
		s.redraw.Stop()
		s.redraw = nil
	}
	s.erase()
}
