package profile

import (
	"runtime"
	"slices"
	"strings"
)

const module = "github.com/gpuaccel/gpuaccel/"

// caller returns the first frame outside the library. A goroutine that the library started has none.
func caller() (file string, line int) {
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); isCaller(frame.Function, frame.File) {
			return frame.File, frame.Line
		}
	}
	return "", 0
}

func isCaller(function, file string) bool {
	if inside, ours := strings.CutPrefix(function, module); ours {
		return strings.HasSuffix(file, "_test.go") || hasPrefix(inside, "cmd/", "internal/cli.", "examples/", "examples.", "benchmarks/", "benchmarks.")
	}
	// These start goroutines, and run functions, on the library's behalf.
	return !hasPrefix(function, "runtime.", "sync.", "golang.org/x/sync/")
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
