package record

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// scalar is a value of a record, whatever its Go type.
type scalar struct {
	kind   schema.Kind // Category for text; empty for what is no scalar
	number float64     // NaN if the value is missing
	text   string      // for a number, its exact digits if float64 may have rounded them
	// untyped marks text that was not a Go string. It may stand for a number, as databases' decimals do.
	untyped bool
}

// exactBelow is where float64 begins to round whole numbers.
const exactBelow = 1 << 53

var timeType = reflect.TypeFor[time.Time]()

func scalarOf(value any) scalar {
	v := reflect.ValueOf(value)
	if isNil(v) {
		return scalar{kind: schema.Number, number: math.NaN()}
	}
	switch value := value.(type) {
	case json.Number:
		number, err := strconv.ParseFloat(string(value), 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return scalar{kind: schema.Category, text: string(value)}
		}
		return scalar{kind: schema.Number, number: number, text: string(value)}
	case time.Time:
		if value.IsZero() {
			return scalarOf(nil)
		}
		return scalar{kind: schema.Time, number: float64(value.Unix()) + float64(value.Truncate(time.Microsecond).Nanosecond())/1e9}
	case *time.Time:
		return scalarOf(*value)
	case driver.Valuer:
		plain, err := value.Value()
		if err != nil || !driver.IsValue(plain) {
			return scalar{}
		}
		s := scalarOf(plain)
		s.untyped = !holdsString(v.Type())
		return s
	case encoding.TextMarshaler:
		text, err := value.MarshalText()
		if err != nil {
			return scalar{}
		}
		return scalar{kind: schema.Category, text: string(text), untyped: !holdsString(v.Type())}
	default:
		return scalarOfKind(v)
	}
}

// isNil reports whether a value is nil, or only embeds a nil, as a struct{ *time.Time } may, whose methods would then panic.
func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer:
		return v.IsNil() || v.Elem().Kind() == reflect.Struct && embedsNil(v.Elem())
	case reflect.Slice:
		return v.IsNil()
	default:
		return v.Kind() == reflect.Struct && embedsNil(v)
	}
}

func embedsNil(v reflect.Value) bool {
	if v.NumField() != 1 {
		return false
	}
	only := v.Field(0)
	return (only.Kind() == reflect.Pointer || only.Kind() == reflect.Interface) && only.IsNil() && v.Type().Field(0).Anonymous
}

// scalarOfKind reads a value by its underlying type.
func scalarOfKind(v reflect.Value) scalar {
	switch {
	case v.CanFloat():
		return scalar{kind: schema.Number, number: v.Float()}
	case v.CanInt() || v.CanUint():
		s := scalar{kind: schema.Number}
		if v.CanInt() {
			s.number = float64(v.Int())
		} else {
			s.number = float64(v.Uint())
		}
		if math.Abs(s.number) >= exactBelow {
			s.text = fmt.Sprintf("%d", v.Interface())
		}
		return s
	case v.Kind() == reflect.String:
		return scalar{kind: schema.Category, text: v.String()}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return scalar{kind: schema.Category, text: string(v.Bytes()), untyped: true}
	case v.Kind() == reflect.Bool && v.Bool():
		return scalar{kind: schema.Boolean, number: 1}
	case v.Kind() == reflect.Bool:
		return scalar{kind: schema.Boolean}
	case v.Kind() == reflect.Struct && v.CanConvert(timeType):
		return scalarOf(v.Convert(timeType).Interface())
	case v.Kind() == reflect.Pointer && v.Elem().Kind() != reflect.Pointer && v.Elem().Kind() != reflect.Interface:
		return scalarOf(v.Elem().Interface())
	default:
		return scalar{}
	}
}

// holdsString reports whether a type is a string, or wraps one as sql.NullString does.
func holdsString(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for t.Kind() == reflect.Struct && t.NumField() > 0 {
		t = t.Field(0).Type
	}
	return t.Kind() == reflect.String
}

// spelled returns the value as text, which is empty if it is missing.
func (s scalar) spelled() string {
	switch {
	case s.kind == schema.Category || s.text != "" || math.IsNaN(s.number):
		return s.text
	case s.kind == schema.Boolean:
		return strconv.FormatBool(s.number != 0)
	case s.kind == schema.Time:
		return time.UnixMicro(s.microseconds()).UTC().Format(time.RFC3339Nano)
	default:
		return strconv.FormatFloat(s.number, 'f', -1, 64)
	}
}

func (s scalar) microseconds() int64 { return int64(math.Round(s.number * 1e6)) }

// listOf returns a slice that is not nil, or an array, even behind a pointer. Bytes are left out, since they are more often text or a UUID.
func listOf(value any) (list reflect.Value, ok bool) {
	list = reflect.Indirect(reflect.ValueOf(value))
	return list, isList(list) && list.Type().Elem().Kind() != reflect.Uint8
}

func isList(v reflect.Value) bool {
	return v.Kind() == reflect.Array || v.Kind() == reflect.Slice && !v.IsNil()
}

// describe names the kind of a value in JSON's words.
func describe(value any) string {
	switch kind := scalarOf(value).kind; {
	case kind == schema.Category:
		return "text"
	case kind != "":
		return "a " + string(kind)
	case reflect.TypeOf(value).Kind() == reflect.Slice:
		return "a list"
	case reflect.TypeOf(value).Kind() == reflect.Map:
		return "an object"
	default:
		return fmt.Sprintf("a %T", value)
	}
}
