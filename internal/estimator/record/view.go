package record

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gpuaccel/gpuaccel/data"
)

// view gives a record's values by key, whether it is a map or a struct.
type view struct {
	decoded map[string]any // the usual record, which needs no reflection
	value   reflect.Value  // any other
	layout  *layout        // of a struct
}

func viewOf(record any) (view, error) {
	if decoded, ok := record.(map[string]any); ok {
		return view{decoded: decoded}, nil
	}
	switch value := reflect.Indirect(reflect.ValueOf(record)); {
	case !value.IsValid():
		return view{}, fmt.Errorf("%w: the record is nil", data.ErrInvalidInput)
	case value.Kind() == reflect.Map && value.Type().Key().Kind() == reflect.String:
		return view{value: value}, nil
	case value.Kind() == reflect.Struct:
		l := layoutOf(value.Type())
		return view{value: value, layout: l}, l.err
	default:
		return view{}, fmt.Errorf("%w: a record is a struct, or a map with strings for keys, and not a %T", data.ErrInvalidInput, record)
	}
}

func (v view) get(key string) (value any, present bool) {
	switch {
	case v.layout != nil:
		index, present := v.layout.indexes[key]
		if !present {
			return nil, false
		}
		field, err := v.value.FieldByIndexErr(index)
		if err != nil { // it is behind a nil pointer to an embedded struct
			return nil, true
		}
		return field.Interface(), true
	case v.value.IsValid():
		element := v.value.MapIndex(reflect.ValueOf(key).Convert(v.value.Type().Key()))
		if !element.IsValid() {
			return nil, false
		}
		return element.Interface(), true
	default:
		value, present = v.decoded[key]
		return value, present
	}
}

// keys yields a struct's keys in the order of its fields, and a map's in no order.
func (v view) keys() iter.Seq[string] {
	switch {
	case v.layout != nil:
		return slices.Values(v.layout.keys)
	case v.value.IsValid():
		return func(yield func(string) bool) {
			for key := range v.value.Seq() {
				if !yield(key.String()) {
					return
				}
			}
		}
	default:
		return maps.Keys(v.decoded)
	}
}

// layout has the keys of a struct type. They are those of encoding/json, so that a model that was fitted to structs
// also takes their JSON.
type layout struct {
	keys    []string
	indexes map[string][]int // as reflect's FieldByIndex takes them
	err     error
}

var layouts sync.Map // of *layout by reflect.Type

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l, tied := &layout{indexes: map[string][]int{}}, map[string]bool{}
	eachField(t, nil, nil, func(key string, index []int) {
		switch other, taken := l.indexes[key]; {
		case !taken:
			l.keys, l.indexes[key] = append(l.keys, key), index
		case len(index) < len(other): // it hides a field of an embedded struct
			l.indexes[key], tied[key] = index, false
		case len(index) == len(other):
			tied[key] = true
		}
	})
	if len(l.keys) == 0 {
		l.err = fmt.Errorf("%w: a %v has no exported fields", data.ErrInvalidInput, t)
	} else if i := slices.IndexFunc(l.keys, func(key string) bool { return tied[key] }); i >= 0 {
		l.err = fault(l.keys[i], fmt.Errorf("a %v has two fields of that name; give one another json tag", t))
	}
	layouts.Store(t, l)
	return l
}

// eachField visits the exported fields of t, and those of the structs that it embeds. t is at index within the types outer.
func eachField(t reflect.Type, index []int, outer []reflect.Type, visit func(key string, index []int)) {
	if slices.Contains(outer, t) {
		return
	}
	for i := range t.NumField() {
		f := t.Field(i)
		tag, inner, at := f.Tag.Get("json"), f.Type, append(slices.Clip(index), i)
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch key, _, _ := strings.Cut(tag, ","); {
		case tag == "-":
		case f.Anonymous && key == "" && inner.Kind() == reflect.Struct && !standsForValue(f.Type):
			eachField(inner, at, append(slices.Clip(outer), t), visit)
		case !f.IsExported():
		case key == "":
			visit(f.Name, at)
		default:
			visit(key, at)
		}
	}
}

// standsForValue reports whether a struct is one value, as a time.Time or an sql.NullString is.
func standsForValue(t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[driver.Valuer]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}
