package mpitest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ranksVariable = "GPUACCEL_TEST_RANKS"
	passed        = "this rank passed"
)

// Ranks returns how many ranks this process is one of, or zero in the process that launches them.
func Ranks() int {
	ranks, _ := strconv.Atoi(os.Getenv(ranksVariable))
	return ranks
}

// Rerun runs the top-level test again on some ranks, and fails unless each passes in AsRank.
func (l Launcher) Rerun(t *testing.T, ranks int, environment ...string) {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	output, err := l.Self(t, ranks, environment, "-test.run=^"+test+"$")
	if assert.NoError(t, err, "%d ranks under %s:\n%s", ranks, l.Name, output) {
		assert.Equal(t, ranks, strings.Count(output, passed), "ranks that passed under %s:\n%s", l.Name, output)
	}
}

// Self runs the test program on some ranks.
func (l Launcher) Self(t testing.TB, ranks int, environment []string, args ...string) (string, error) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return l.Run(t, ranks, append(environment, ranksVariable+"="+strconv.Itoa(ranks)), append([]string{self}, args...)...)
}

// AsRank runs body if this process is a rank, and reports whether it is.
func AsRank(t *testing.T, body func()) bool {
	if Ranks() == 0 {
		return false
	}
	body()
	if !t.Failed() {
		fmt.Println(passed)
	}
	return true
}

// Each runs body, as the whole of a top-level test, on each number of ranks under each launcher.
func Each(t *testing.T, counts []int, body func()) {
	t.Helper()
	if AsRank(t, body) {
		return
	}
	for _, l := range Launchers(t) {
		for _, ranks := range counts {
			t.Run(fmt.Sprintf("%s/%d", l.Name, ranks), func(t *testing.T) { l.Rerun(t, ranks) })
		}
	}
}
