package cli

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// anyJSON is the form of a field of any other type, which encoding/json fills in.
func anyJSON(d param.Param) form {
	field := reflect.ValueOf(d.Field).Elem()
	accept := func(value any) bool {
		if number, ok := value.(json.Number); ok && field.Kind() == reflect.String { // a bare word that looks like a number
			value = number.String()
		}
		text, _ := json.Marshal(value) // it came from JSON
		decoder, decoded := json.NewDecoder(bytes.NewReader(text)), reflect.New(field.Type())
		decoder.DisallowUnknownFields()
		if value == nil || decoder.Decode(decoded.Interface()) != nil {
			return false
		}
		field.Set(decoded.Elem())
		return true
	}
	current := func() (any, bool) {
		text, err := json.Marshal(d.Field)
		return json.RawMessage(text), err == nil && !d.IsUnset()
	}
	return form{describeType(field.Type()), accept, current, collectionForm}
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "an integer"
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.Slice:
		return "a list, each " + describeType(t.Elem())
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a JSON value"
	}
}
