package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
)

// params is the parameters of a fit, as JSON values whose numbers are json.Number.
type params struct {
	given    map[string]any
	known    []string
	mistakes []error
}

// readParams reads a file, unless its path is empty, and then assignments that override it.
func readParams(path string, assignments []string) (*params, error) {
	p := &params{given: map[string]any{}}
	if path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--params: %w", err)
		}
		value, err := parseJSON(bytes.TrimPrefix(text, []byte("\uFEFF")))
		if err != nil {
			return nil, usagef("--params %s is not valid JSON: %w", path, err)
		}
		var isObject bool
		if p.given, isObject = value.(map[string]any); !isObject {
			return nil, usagef(`--params %s must hold an object, such as {"n_clusters": 3}`, path)
		}
	}
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return nil, usagef("--set %s has no value; write name=value", assignment)
		}
		p.given[strings.TrimSpace(name)] = parseValue(strings.TrimSpace(value))
	}
	return p, nil
}

func parseJSON(text []byte) (value any, err error) {
	// Unlike a decoder, Unmarshal refuses anything after the value.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// parseValue reads JSON or Python's spelling of it. Anything else is a string.
func parseValue(text string) any {
	if value, err := parseJSON([]byte(text)); err == nil {
		return value
	}
	if value, ok := map[string]any{"None": nil, "True": true, "False": false}[text]; ok {
		return value
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(v) <= math.MaxFloat64 { // such as .5
		return json.Number(strconv.FormatFloat(v, 'g', -1, 64))
	}
	return text
}

// take declares a parameter and, if it was given, stores it by the first form that accepts it.
func (p *params) take(name string, forms ...form) {
	p.known = append(p.known, name)
	value, given := p.given[name]
	if !given {
		return
	}
	var wanted []string
	for _, f := range forms {
		if f.accept(value) {
			return
		}
		wanted = append(wanted, f.description)
	}
	shown, _ := json.Marshal(value) // it came from JSON
	if len(shown) > 60 {
		shown = fmt.Appendf(nil, "%.60s...", shown)
	}
	p.mistakes = append(p.mistakes, fmt.Errorf("%s is %s, but must be %s", name, shown, strings.Join(wanted, " or ")))
}

// takeVerbose takes scikit-learn's verbose, and returns the option that honours it.
func (p *params) takeVerbose(stderr io.Writer) data.FitOption {
	var (
		level int
		on    bool
	)
	p.take("verbose", integer(&level, 0, math.MaxInt), boolean(&on))
	if level == 0 && !on {
		return data.WithProgress(nil)
	}
	return data.WithProgress(func(at data.Progress) { fmt.Fprintf(stderr, "%s %d/%d\n", at.Stage, at.Done, at.Total) })
}

// check returns every mistake, once the estimator has taken what it knows.
func (p *params) check(estimator string) error {
	mistakes := p.mistakes
	for _, name := range slices.Sorted(maps.Keys(p.given)) {
		if !slices.Contains(p.known, name) {
			mistakes = append(mistakes, fmt.Errorf("%s has no parameter %q; it has %s", estimator, name, strings.Join(p.known, ", ")))
		}
	}
	if len(mistakes) > 0 {
		return usageError{errors.Join(mistakes...)}
	}
	return nil
}
