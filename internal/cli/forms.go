package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// form is one kind of value that a parameter may have, tied to the variable that holds it.
type form struct {
	description string               // follows "must be"
	accept      func(value any) bool // stores the value, if it has this form
	held        func() (any, bool)   // returns the value, if it has this form
}

func neverHeld() (any, bool) { return nil, false }

// null leaves the default. It comes last, since it stands for any value that no other form holds.
var null = form{"null", func(value any) bool { return value == nil }, func() (any, bool) { return nil, true }}

// scalar is the form of a variable that parse can fill, and whose value counts if it is valid.
func scalar[T any](description string, into *T, parse func(any) (T, bool), valid func(T) bool) form {
	return form{description, func(value any) bool {
		v, ok := parse(value)
		if ok = ok && valid(v); ok {
			*into = v
		}
		return ok
	}, func() (any, bool) { return *into, valid(*into) }}
}

// optional ties a form to a field where nil is the default.
func optional[T any](into **T, of func(*T) form) form {
	v := new(T)
	if *into != nil {
		v = *into
	}
	f := of(v)
	return form{f.description, func(value any) (ok bool) {
		if ok = f.accept(value); ok {
			*into = v
		}
		return ok
	}, f.held}
}

// constant is a value that stands for a state of the variable.
func constant[T comparable](value any, into *T, state T) form {
	shown, _ := json.Marshal(value)
	return form{string(shown), func(given any) bool {
		if given == value {
			*into = state
		}
		return given == value
	}, func() (any, bool) { return value, *into == state }}
}

func positive(into *int) form { return integer(into, 1, math.MaxInt) }
func count(into *int) form    { return integer(into, 0, math.MaxInt) }
func seed(into *uint64) form  { return integer(into, 0, math.MaxUint32) }

func integer[T int | uint64](into *T, least, most int64) form {
	description := fmt.Sprintf("an integer from %d to %d", least, most)
	if most == math.MaxInt {
		description = fmt.Sprintf("an integer of at least %d", least)
	}
	return scalar(description, into, func(value any) (T, bool) {
		n, ok := asInteger(value)
		return T(n), ok && n >= least && n <= most
	}, func(n T) bool { return n >= T(least) })
}

func notNegative(into *float64) form {
	return scalar("a finite number of at least 0", into, asFloat, func(v float64) bool { return v >= 0 })
}

func aboveZero(into *float64) form {
	return scalar("a finite number above 0", into, asFloat, func(v float64) bool { return v > 0 && v <= math.MaxFloat64 })
}

func fraction(into *float64) form {
	return scalar("a number from 0 to 1", into, asFloat, func(v float64) bool { return v >= 0 && v <= 1 })
}

// list is the form of one or more numbers.
func list(into *[]float64, of func(*float64) form) form {
	return scalar("a list, each "+of(new(0.0)).description, into, func(value any) ([]float64, bool) {
		if _, isList := value.([]any); !isList {
			value = []any{value}
		}
		return asList(value, func(element any) (v float64, ok bool) {
			ok = of(&v).accept(element)
			return v, ok
		})
	}, func(values []float64) bool { return len(values) > 0 })
}

func boolean(into *bool) form  { return switchOf(into, false) }
func inverted(into *bool) form { return switchOf(into, true) }

func switchOf(into *bool, invert bool) form {
	return form{"true or false", func(value any) bool {
		on, ok := value.(bool)
		if ok {
			*into = on != invert
		}
		return ok
	}, func() (any, bool) { return *into != invert, true }}
}

func word[T ~string](into *T, choices ...T) form {
	var quoted []string
	for _, choice := range choices {
		quoted = append(quoted, strconv.Quote(string(choice)))
	}
	return scalar(strings.Join(quoted, " or "), into, func(value any) (T, bool) {
		text, ok := value.(string)
		return T(text), ok
	}, func(text T) bool { return slices.Contains(choices, text) })
}

// The forms of parameters that are checked and then dropped.
func oneOf(choices ...string) form { return word(new(string), choices...) }
func anyBoolean() form             { return boolean(new(bool)) }

// allowJobs takes the values of n_jobs that agree with using every core.
func (p *params) allowJobs() {
	allCores := constant(json.Number("-1"), new(bool), true)
	allCores.description = "-1 (GOMAXPROCS limits the cores)"
	p.allow("n_jobs", allCores, null)
}

// allowSeed takes the seed of a solver that draws nothing here.
func (p *params) allowSeed() { p.allow("random_state", seed(new(uint64)), null) }

func asFloat(value any) (float64, bool) {
	number, _ := value.(json.Number)
	v, err := number.Float64()
	return v, err == nil
}

// asInteger accepts 3.0 and 1e3 too, since many JSON writers have only floats.
func asInteger(value any) (int64, bool) {
	number, _ := value.(json.Number)
	if n, err := number.Int64(); err == nil {
		return n, true
	}
	v, ok := asFloat(value)
	return int64(v), ok && v == math.Trunc(v) && math.Abs(v) <= 1<<53
}

func asList[T any](value any, asElement func(any) (T, bool)) ([]T, bool) {
	elements, ok := value.([]any)
	list := make([]T, len(elements))
	for i := 0; ok && i < len(list); i++ {
		list[i], ok = asElement(elements[i])
	}
	return list, ok
}
