package estimators_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A later release may add facts, such as a stage or an attribute of the log, but every recorded one must still hold.
func TestAProgramOfTheFirstReleaseSeesTheSame(t *testing.T) {
	today := firstReleaseFacts(t.Context(), t.TempDir())
	recorded := strings.Split(strings.TrimSpace(string(readFile(t, "testdata/first_release.txt"))), "\n")
	require.NotEmpty(t, today)
	for _, fact := range recorded {
		subject, _, _ := strings.Cut(fact, ":")
		if _, holds := slices.BinarySearch(today, fact); !holds {
			near := slices.DeleteFunc(slices.Clone(today), func(line string) bool { return !strings.HasPrefix(line, subject[:min(len(subject), 30)]) })
			assert.Fail(t, "this no longer holds: "+fact, "today:\n%s", strings.Join(near, "\n"))
		}
	}
}
