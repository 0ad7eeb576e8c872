package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// params is the parameters of one estimator.
type params struct {
	given    map[string]any // JSON values, whose numbers are json.Number
	declared []parameter
	mistakes []error
	classes  []string    // the names of the labels, when a model's parameters are shown
	files    []namedPath // that values name
	// deferred finishes or checks the settings once the data has been read.
	deferred []func(context.Context, *training) error
}

type parameter struct {
	name  string
	forms []form
	role  role
}

type role int

const (
	setting  role = iota
	synonym       // another way to give a setting, which is never shown
	harmless      // a choice of scikit-learn's that cannot change the answer
)

// readParams reads a file, unless its path is empty, and then assignments that override it.
func readParams(path string, assignments []string) (map[string]any, error) {
	given := map[string]any{}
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
		if given, isObject = value.(map[string]any); !isObject {
			return nil, usagef(`--params %s must hold an object, such as {"n_clusters": 3}`, path)
		}
	}
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return nil, usagef("--set %s has no value; write name=value", assignment)
		}
		given[strings.TrimSpace(name)] = parseValue(strings.TrimSpace(value))
	}
	return given, nil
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
	if tuple, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(tuple, ")") {
		if value, err := parseJSON([]byte("[" + tuple[:len(tuple)-1] + "]")); err == nil {
			return value
		}
	}
	return text
}

// take declares a parameter and, if it was given, stores it by the first form that accepts it.
func (p *params) take(name string, forms ...form) { p.declare(parameter{name, forms, setting}) }

// takeSynonym takes what an earlier parameter also sets.
func (p *params) takeSynonym(name string, forms ...form) { p.declare(parameter{name, forms, synonym}) }

// allow checks a parameter that has no effect here, so that settings written for scikit-learn still work.
func (p *params) allow(name string, forms ...form) { p.declare(parameter{name, forms, harmless}) }

func (p *params) declare(d parameter) {
	p.declared = append(p.declared, d)
	value, given := p.given[d.name]
	if !given || slices.ContainsFunc(d.forms, func(f form) bool { return f.accept(value) }) {
		return
	}
	shown, _ := json.Marshal(value) // it came from JSON
	if len(shown) > 60 {
		shown = fmt.Appendf(nil, "%.60s...", shown)
	}
	p.refuse("%s is %s, but must be %s", d.name, shown, d.wanted())
}

func (p *params) refuse(format string, args ...any) {
	p.mistakes = append(p.mistakes, fmt.Errorf(format, args...))
}

func (p *params) has(name string) bool {
	_, given := p.given[name]
	return given
}

func (p *params) later(finish func(context.Context, *training) error) {
	p.deferred = append(p.deferred, finish)
}

func (d parameter) wanted() string {
	var descriptions []string
	for _, f := range d.forms {
		descriptions = append(descriptions, f.description)
	}
	return strings.Join(descriptions, " or ")
}

func (p *params) names() (names []string) {
	for _, d := range p.declared {
		names = append(names, d.name)
	}
	return names
}

// current returns each setting in the first of its forms that holds a value.
func (p *params) current() (fields []field) {
	for _, d := range p.declared {
		for _, f := range d.forms {
			if value, held := f.held(); held && d.role == setting {
				fields = append(fields, field{d.name, value})
				break
			}
		}
	}
	return fields
}
