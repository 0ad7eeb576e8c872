package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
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

// parameter is a name that the command takes, with the forms of every field that goes by it.
type parameter struct {
	name  string
	forms []form
	role  param.Role
	value any // the default, if that is fixed
}

// readParams reads a file, unless its path is empty, and then assignments that override it.
func readParams(path string, assignments []string) (map[string]any, error) {
	given := map[string]any{}
	if path != "" {
		text, err := readUnicode(path)
		if err != nil {
			return nil, fmt.Errorf("--params: %w", err)
		}
		value, err := parseJSON(fromPython(text))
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

// readUnicode reads a file of UTF-8, or of the encoding that its byte-order mark names, as PowerShell's UTF-16 does.
func readUnicode(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

// stringOrConstant matches whole strings, so that the words within them are not taken for constants.
var stringOrConstant = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// fromPython respells what Python's json.dump writes for values that JSON lacks: NaN, infinity and, with default=str, a NumPy type.
func fromPython(text []byte) []byte {
	spellings := map[string]string{"NaN": "null", "Infinity": `"inf"`, "-Infinity": `"-inf"`}
	for _, dtype := range []string{"float32", "float64", "int64"} {
		spellings[`"<class 'numpy.`+dtype+`'>"`] = strconv.Quote(dtype)
	}
	return stringOrConstant.ReplaceAllFunc(text, func(token []byte) []byte { return []byte(cmp.Or(spellings[string(token)], string(token))) })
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
		number := strconv.FormatFloat(v, 'g', -1, 64)
		if strings.Contains(text, ".") && !strings.ContainsAny(number, ".e") { // 1. is a fraction, where 1 is a count
			number += ".0"
		}
		return json.Number(number)
	}
	if tuple, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(tuple, ")") {
		if value, err := parseJSON([]byte("[" + tuple[:len(tuple)-1] + "]")); err == nil {
			return value
		}
	}
	return text
}

// declare builds the parameters from a descriptor, and stores each value that was given, by the first form that
// accepts it. It collects the mistakes, so that all are reported together.
func (p *params) declare(list param.List) {
	for _, d := range list {
		name := cmp.Or(d.Command, d.Name)
		switch i := slices.Index(p.names(), name); {
		case d.Role == param.Placeholder:
		case i >= 0:
			p.declared[i].forms = append(p.declared[i].forms, p.formsOf(name, d)...)
		default:
			p.declared = append(p.declared, parameter{name, p.formsOf(name, d), d.Role, d.Default})
		}
	}
	for _, d := range p.declared {
		slices.SortStableFunc(d.forms, func(a, b form) int { return int(a.precedence - b.precedence) })
		value, given := p.given[d.name]
		if !given || slices.ContainsFunc(d.forms, func(f form) bool { return f.accept(value) }) {
			continue
		}
		shown, _ := json.Marshal(value) // it came from JSON
		if len(shown) > 60 {
			shown = fmt.Appendf(nil, "%.60s...", shown)
		}
		p.mistakes = append(p.mistakes, fmt.Errorf("%s is %s, but must be %s", d.name, shown, d.wanted()))
	}
	for _, d := range list {
		if d.Apply == nil {
			continue
		}
		if err := d.Apply(p.given); err != nil {
			p.mistakes = append(p.mistakes, err)
		}
	}
}

func (d parameter) wanted() string {
	var descriptions []string
	for _, f := range d.forms {
		if f.description != "" {
			descriptions = append(descriptions, f.description)
		}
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
		if d.role != param.Setting && d.role != param.Bulk {
			continue
		}
		for _, f := range d.forms {
			if value, ok := f.current(); ok {
				fields = append(fields, field{d.name, value})
				break
			}
		}
	}
	return fields
}
