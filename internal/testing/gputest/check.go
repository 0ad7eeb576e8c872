package gputest

import (
	"flag"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Whether the command line has its own say, before Check starts setting the flags.
var rapidFlagsGiven = sync.OnceValue(func() (given bool) {
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "rapid.checks" || f.Name == "rapid.seed" })
	return given
})

// Check is rapid.Check with a fixed seed and this many cases, or ten times as many under
// GPUACCEL_TEST_LONG. With -rapid.seed or -rapid.checks it is plain rapid.Check.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if Long() {
		cases *= 10
	}
	if !rapidFlagsGiven() {
		for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true"} {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
