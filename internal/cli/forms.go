package cli

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// form is one kind of JSON value that a parameter may have, tied to the field that holds it.
type form struct {
	description string               // follows "must be"; empty for a form that is not listed
	accept      func(value any) bool // stores the value, if it has this form
	current     func() (any, bool)   // returns the value, if it has this form
	precedence  precedence
}

// precedence orders the forms of a parameter. The first form that accepts a value stores it, and the first that
// holds one shows it.
type precedence int

const (
	keywordForm    precedence = iota // a word for one state, such as "inf"
	scalarForm                       // a number, a bool or a choice
	collectionForm                   // after scalarForm, since a list also accepts a lone number
	defaultForm                      // a word for the default, such as null
)

func neverShown() (any, bool) { return nil, false }

// formsOf returns the forms of a parameter, which follow from the type of its field.
func (p *params) formsOf(name string, d param.Param) (forms []form) {
	for _, s := range d.Also {
		forms = append(forms, keyword(d, s))
	}
	switch field := d.Field.(type) {
	case nil:
		return forms
	case *bool:
		if slices.ContainsFunc(forms, func(f form) bool { return f.precedence == keywordForm }) { // it is set by that word alone
			return forms
		}
		return append(forms, boolean(field, d.Inverted))
	case *int, **int:
		return append(forms, scalar(d, d.Range.Describe(true), asInteger, func(n int) bool { return d.Range.Contains(float64(n)) }))
	case *uint64:
		return append(forms, scalar(d, "an integer from 0 to 4294967295", asSeed, func(uint64) bool { return true }))
	case *float64, **float64:
		return append(forms, scalar(d, d.Range.Describe(false), asFloat, d.Range.Contains))
	case *[]float64:
		return append(forms, list(d))
	case *[][]string:
		return append(forms, categoryLists(d))
	case *[2]float64:
		return append(forms, scalar(d, "two increasing numbers, such as [-1,1]", asPair, func(r [2]float64) bool { return r[0] < r[1] }))
	case *[2]int:
		return append(forms, scalar(d, "the least and the most, from 1, such as [1,2]", asLengths, func(r [2]int) bool { return 1 <= r[0] && r[0] <= r[1] }))
	case *map[int]float64:
		return append(forms, p.classWeights(field, d.Range))
	case *mat.Matrix:
		return append(forms, inlineMatrix(field), fileForm(p, name, "a data file", field, matrixOf))
	case *[]estimators.ColumnStep:
		return append(forms, p.columnSteps(field))
	case *any:
		return append(forms, p.remainder(field))
	case **neighbors.Neighbors:
		return append(forms, fileForm(p, name, "a file that 'gpuaccel kneighbors' wrote", field, graphOf))
	default:
		if d.Choices == nil {
			return append(forms, anyJSON(d))
		}
		return append(forms, word(d))
	}
}

// keyword is the form of a fixed JSON value that stands for one state of the field, or for its default. If null
// stands for the default, it is also how the field is shown when no other form holds its value.
func keyword(d param.Param, s param.Spelling) form {
	shown, _ := json.Marshal(s.JSON) // it is JSON
	f := form{description: string(shown), precedence: keywordForm, current: func() (any, bool) { return s.JSON, d.Is(s.Value) }}
	f.accept = func(given any) bool {
		matches := given == s.JSON || isSameFloat(given, s.JSON)
		if matches && s.Value != nil {
			d.Set(s.Value)
		}
		return matches
	}
	if s.Value == nil {
		f.precedence, f.current = defaultForm, func() (any, bool) { return s.JSON, s.JSON == nil || isUndecided(d) }
	}
	if s.Unlisted {
		f.description, f.current = "", neverShown
	} else if s.Note != "" {
		f.description += " (" + s.Note + ")"
	}
	return f
}

// isUndecided reports whether a parameter is a bool that is neither true nor false, which only its keyword can show.
func isUndecided(d param.Param) bool {
	field, ok := d.Field.(**bool)
	return ok && *field == nil
}

// scalar is the form of the values that parse can read and valid allows.
func scalar[T any](d param.Param, description string, parse func(any) (T, bool), valid func(T) bool) form {
	return form{description, func(value any) bool {
		v, ok := parse(value)
		if ok = ok && valid(v); ok {
			d.Set(v)
		}
		return ok
	}, func() (any, bool) {
		field := reflect.Indirect(reflect.ValueOf(d.Field).Elem())
		if !field.IsValid() { // a nil pointer
			return nil, false
		}
		v := field.Convert(reflect.TypeFor[T]()).Interface().(T)
		return v, valid(v)
	}, scalarForm}
}

func list(d param.Param) form {
	f := scalar(d, "a list, each "+d.Range.Describe(false), func(value any) ([]float64, bool) {
		if _, isList := value.([]any); !isList {
			value = []any{value}
		}
		return asList(value, asFloat)
	}, func(values []float64) bool {
		return len(values) > 0 && !slices.ContainsFunc(values, func(v float64) bool { return !d.Range.Contains(v) })
	})
	f.precedence = collectionForm
	return f
}

func boolean(into *bool, inverted bool) form {
	return form{"true or false", func(value any) bool {
		on, ok := value.(bool)
		if ok {
			*into = on != inverted
		}
		return ok
	}, func() (any, bool) { return *into != inverted, true }, scalarForm}
}

func word(d param.Param) form {
	asText := func(value any) (string, bool) {
		text, ok := value.(string)
		return text, ok
	}
	if d.Choices == nil {
		return scalar(d, "text", asText, func(text string) bool { return text != "" })
	}
	var quoted []string
	for _, choice := range d.Choices {
		quoted = append(quoted, strconv.Quote(choice))
	}
	return scalar(d, strings.Join(quoted, " or "), asText, func(text string) bool { return slices.Contains(d.Choices, text) })
}

func asFloat(value any) (float64, bool) {
	number, _ := value.(json.Number)
	v, err := number.Float64()
	return v, err == nil
}

// isSameFloat reports whether two values are equal numbers that Python would not read as integers, as 1.0 and 1e0 are.
func isSameFloat(a, b any) bool {
	isFloat := func(value any) bool {
		number, _ := value.(json.Number)
		return strings.ContainsAny(string(number), ".eE")
	}
	x, _ := asFloat(a)
	y, _ := asFloat(b)
	return isFloat(a) && isFloat(b) && x == y
}

// asInteger accepts 3.0 and 1e3 too, since many JSON writers have only floats.
func asInteger(value any) (int, bool) {
	number, _ := value.(json.Number)
	if n, err := number.Int64(); err == nil {
		return int(n), true
	}
	v, ok := asFloat(value)
	return int(v), ok && v == math.Trunc(v) && math.Abs(v) <= 1<<53
}

func asList[T any](value any, asElement func(any) (T, bool)) ([]T, bool) {
	elements, ok := value.([]any)
	list := make([]T, len(elements))
	for i := 0; ok && i < len(list); i++ {
		list[i], ok = asElement(elements[i])
	}
	return list, ok
}

// asSeed takes the seeds that NumPy does.
func asSeed(value any) (uint64, bool) {
	n, ok := asInteger(value)
	return uint64(n), ok && n >= 0 && uint64(n) <= math.MaxUint32
}

func asPair(value any) (pair [2]float64, ok bool) {
	ends, ok := asList(value, asFloat)
	copy(pair[:], ends)
	return pair, ok && len(ends) == len(pair)
}

func asLengths(value any) (pair [2]int, ok bool) {
	ends, ok := asList(value, asInteger)
	copy(pair[:], ends)
	return pair, ok && len(ends) == len(pair)
}
