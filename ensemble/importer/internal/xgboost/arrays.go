package xgboost

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/ubjson"
)

// array is valid JSON that should be a list of numbers, or refer to a typed one. It is nil if its key is absent.
type array = jsontext.Value

// anyLength is the length to ask of an array that may have any, or be absent.
const anyLength = -1

// arrays decodes arrays, and keeps the first error. After one, results may have any length.
type arrays struct {
	typed []ubjson.Array
	err   error
}

func (d *arrays) ints(name string, a array, length int) []int64 {
	return decode(d, name, a, length, parseInt, func(typed ubjson.Array, i int) (int64, bool) {
		if typed.IsFloat() {
			return 0, false
		}
		return typed.Int(i), true
	})
}

// floats rounds to float32, as XGBoost does on loading: the text has only the digits that tell one float32 from another.
func (d *arrays) floats(name string, a array, length int) []float32 {
	return decode(d, name, a, length, parseFloat, func(typed ubjson.Array, i int) (float32, bool) { return float32(typed.Float(i)), true })
}

func parseInt(text []byte) (int64, bool) {
	if string(text) == "true" || string(text) == "false" { // as flags are until XGBoost 1.5
		return int64(len("false") - len(text)), true
	}
	v, err := strconv.ParseInt(string(text), 10, 64)
	return v, err == nil
}

func parseFloat(text []byte) (float32, bool) {
	if string(text) == "null" {
		return float32(math.NaN()), true
	}
	v, err := strconv.ParseFloat(string(text), 32)
	return float32(v), err == nil || errors.Is(err, strconv.ErrRange)
}

func decode[T any](d *arrays, name string, a array, length int, parse func([]byte) (T, bool), element func(ubjson.Array, int) (T, bool)) (values []T) {
	ok := true
	if d.err != nil {
		return nil
	}
	if list, isList := bytes.CutPrefix(a, []byte("[")); isList {
		values, ok = parseList(bytes.TrimSuffix(list, []byte("]")), parse)
	} else if a != nil {
		var reference map[string]int
		ok = json.Unmarshal(a, &reference) == nil
		index, refers := reference[ubjson.ArrayKey]
		if ok = ok && refers && index >= 0 && index < len(d.typed); ok {
			values = make([]T, d.typed[index].Len())
		}
		for i := 0; ok && i < len(values); i++ {
			values[i], ok = element(d.typed[index], i)
		}
	}
	if !ok {
		d.err = fmt.Errorf("%s is not a list of the right kind of numbers", name)
	} else if length != anyLength && len(values) != length {
		d.err = fmt.Errorf("%s has %d entries, and should have %d", name, len(values), length)
	}
	return values
}

// parseList splits at commas, which is faster than decoding by reflection, and allows flags and nulls among numbers.
func parseList[T any](list []byte, parse func([]byte) (T, bool)) (values []T, ok bool) {
	if len(bytes.TrimSpace(list)) == 0 {
		return nil, true
	}
	values = make([]T, 0, 1+bytes.Count(list, []byte(",")))
	for text := range bytes.SplitSeq(list, []byte(",")) {
		v, ok := parse(bytes.TrimSpace(text))
		if !ok {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}
