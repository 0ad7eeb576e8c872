package cli

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// reworded is an error of the library in the command's terms.
type reworded struct {
	err  error
	text string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.err }

var (
	goName = regexp.MustCompile(`\b[A-Z]\w*\b`)
	// goDefaults rewords what the library says of zero values, which are parameters left out.
	goDefaults = strings.NewReplacer(", or zero for the default", "", "must be zero when", "must be left out when", ".FitMulti:", ".Fit:")
)

// inParameterNames turns the Go fields that an error mentions into parameters.
func inParameterNames(err error, spec estimator.Spec) error {
	if !errors.Is(err, data.ErrInvalidInput) {
		return err
	}
	return reworded{err, goDefaults.Replace(goName.ReplaceAllStringFunc(err.Error(), func(word string) string {
		for _, p := range spec.Params {
			if p.GoName(spec.Settings) == word {
				return cmp.Or(p.Command, p.Name)
			}
		}
		return word
	}))}
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// inFlagNames names the flag that sets a field.
func inFlagNames(bad *data.SettingError) error {
	return &data.SettingError{Field: "--" + strings.ToLower(wordStart.ReplaceAllString(bad.Field, "-$0")), Value: bad.Value, Want: bad.Want}
}

var readOption = regexp.MustCompile(`the (delimiter|decimal|header|encoding|skip-lines|max-bytes) option`)

// withOptionsAsFlags names the flags for the remedies that dataio offers.
func withOptionsAsFlags(err error) string {
	text := strings.ReplaceAll(err.Error(), "the delimiter or skip-lines option", "--delimiter or --skip-lines")
	return readOption.ReplaceAllString(text, "--$1")
}

func columnError(fault *column.Fault) error { return new(data.ColumnError(*fault)) }

var plainWord = regexp.MustCompile(`^[\w,./-]+$`)

// shellWord quotes text, if it needs that to be pasted into a command line.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
