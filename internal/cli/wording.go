package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
)

// reworded is an error of the library in the command's terms.
type reworded struct {
	err  error
	text string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.err }

var (
	// goName also matches quoted text whole, which is the user's and stays as it is.
	goName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b[A-Z]\w*\b`)
	// goDefaults rewords what the library says of zero values, which are parameters left out.
	goDefaults = strings.NewReplacer(", or zero for the default", "", "must be zero when", "must be left out when", ".FitMulti:", ".Fit:",
		".FitTransform:", ".Fit:", "WithWeights", "--weights")
)

// inParameterNames turns the Go fields that an error mentions into parameters.
func inParameterNames(err error, spec estimator.Spec) error {
	if !errors.Is(err, data.ErrInvalidInput) {
		return err
	}
	reword := func(text string) string {
		return goDefaults.Replace(goName.ReplaceAllStringFunc(text, func(word string) string {
			for _, p := range spec.Params {
				if p.GoName(spec.Settings) == word {
					return cmp.Or(p.Command, p.Name)
				}
			}
			return word
		}))
	}
	text := reword(err.Error())
	if bad, ok := errors.AsType[*data.ColumnError](err); ok { // which is printed anew, with its place in the file
		err = errors.Join(&data.ColumnError{Column: bad.Column, Row: bad.Row, Line: bad.Line, Problem: reword(bad.Problem)}, err)
	}
	return reworded{err, text}
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// inFlagNames makes an error about a field of the library's settings a usage error that names its flag.
func inFlagNames(err error) error {
	bad, ok := errors.AsType[*data.SettingError](err)
	if !ok {
		return err
	}
	flag := "--" + strings.ToLower(wordStart.ReplaceAllString(bad.Field, "-$0"))
	return usageError{&data.SettingError{Field: flag, Value: bad.Value, Want: bad.Want}}
}

var readOption = regexp.MustCompile(`the (delimiter|decimal|header|encoding|skip-lines|max-bytes|zero-based|missing|categories|category-names|time-format|drop-missing|iterations) option( \([\w.]+ in Go\))?`)

// withOptionsAsFlags names the flags for the remedies that dataio offers.
func withOptionsAsFlags(err error) string {
	text := strings.ReplaceAll(err.Error(), "the delimiter or skip-lines option", "--delimiter or --skip-lines")
	text = strings.TrimSuffix(text, " (in Go, Table.MatrixWithSchema takes such a column)") // no remedy in a shell
	return readOption.ReplaceAllString(text, "--$1")
}

var plainWord = regexp.MustCompile(`^[\w,./-]+$`)

// shellWord quotes text, if it needs that to be pasted into a command line.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// suggest offers the choice that name was probably meant to be, or else lists them after the introduction.
func suggest(name string, choices []string, introduction string) string {
	if meant, found := closest(name, choices); found {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return introduction + " " + listed(choices)
}

func listed(names []string) string { return wording.List(24, names) }

// closest returns the choice at the least edit distance from name, if that is at most about a third of its length.
func closest(name string, choices []string) (meant string, found bool) {
	const longest = 100 // editDistance takes time and memory in the product of the lengths
	typed := []rune(letters(name))
	limit := (len(typed) + 1) / 3
	if strings.Trim(name, "-0123456789") == "" || len(typed) > longest {
		return "", false
	}
	for _, choice := range choices {
		if other := []rune(letters(choice)); len(other) <= len(typed)+limit {
			if distance := editDistance(typed, other); distance <= limit {
				meant, found, limit = choice, true, distance-1
			}
		}
	}
	return meant, found
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// letters drops what differs between spellings of one name, such as n_init, n-init and NInit.
func letters(name string) string { return separators.Replace(strings.ToLower(name)) }

// editDistance is the optimal string alignment distance (restricted Damerau-Levenshtein): it counts insertions,
// deletions, substitutions and swaps of adjacent letters.
func editDistance(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
