package gputest

import (
	"flag"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// rapidFlagsGiven reports whether the command line set rapid's flags. It looks once, before Check sets them.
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
			require.NoError(t, flag.Set(name, value))
		}
	}
	rapid.Check(t, property)
}
