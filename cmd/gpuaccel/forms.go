package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// form is one kind of value that a parameter may have.
type form struct {
	description string               // follows "must be"
	accept      func(value any) bool // stores the value, if it has this form
}

// null leaves the default.
var null = form{"null", func(value any) bool { return value == nil }}

func positive(into *int) form { return integer(into, 1, math.MaxInt) }

func integer[T int | uint64](into *T, least, most int64) form {
	description := fmt.Sprintf("an integer from %d to %d", least, most)
	if most == math.MaxInt {
		description = fmt.Sprintf("an integer of at least %d", least)
	}
	return form{description, func(value any) bool {
		n, ok := asInteger(value)
		if ok = ok && n >= least && n <= most; ok {
			*into = T(n)
		}
		return ok
	}}
}

func notNegative(into **float64) form {
	return form{"a finite number of at least 0", func(value any) bool {
		v, ok := asFloat(value)
		if ok = ok && v >= 0; ok {
			*into = &v
		}
		return ok
	}}
}

func boolean(into *bool) form {
	return form{"true or false", func(value any) (ok bool) {
		*into, ok = value.(bool)
		return ok
	}}
}

func word[T ~string](into *T, choices ...T) form {
	var quoted []string
	for _, choice := range choices {
		quoted = append(quoted, strconv.Quote(string(choice)))
	}
	return form{strings.Join(quoted, " or "), func(value any) bool {
		text, ok := value.(string)
		if ok = ok && slices.Contains(choices, T(text)); ok {
			*into = T(text)
		}
		return ok
	}}
}

func matrix(into *mat.Matrix) form {
	return form{"a JSON array of rows of finite numbers, all of one length", func(value any) bool {
		rows, ok := asList(value, func(row any) ([]float64, bool) { return asList(row, asFloat) })
		m, err := data.FromRows(rows)
		if ok = ok && err == nil; ok {
			*into = m
		}
		return ok
	}}
}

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
