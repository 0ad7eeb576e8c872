package ensemble

import "reflect"

// A classifier and a regressor declare the same settings, each in a flat struct as in scikit-learn. These let them share code.

// settingsOf copies each field of S from the one of the same name in what settings points at.
func settingsOf[S any](settings any) (s S) {
	for field, value := range reflect.ValueOf(&s).Elem().Fields() {
		value.Set(reflect.ValueOf(settings).Elem().FieldByName(field.Name).Convert(field.Type))
	}
	return s
}

// fieldsOf returns a function that points at the field of a name.
func fieldsOf(settings any) func(name string) any {
	return func(name string) any { return reflect.ValueOf(settings).Elem().FieldByName(name).Addr().Interface() }
}
