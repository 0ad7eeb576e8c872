// Package param declares an estimator's parameters: each one's name in scikit-learn, default and range.
// Validation, the model file and the command all read the same declaration.
package param

import (
	"encoding/json"
	"reflect"
	"slices"
)

// List is an estimator's parameters, in the order of its model file.
type List []Param

// Param ties a parameter to a field of a settings struct.
type Param struct {
	// Name is scikit-learn's. It is permanent, since model files and the command use it.
	Name string
	// Field points at a number, a pointer to one, a bool, a string type, a list or map of numbers, lists of
	// strings, an increasing pair, or a matrix.
	Field any
	// Default replaces a zero, nil or empty field. Without one the field stays so, for the descriptor's
	// Resolve to fill in if the default is computed from the data or other settings.
	Default any
	// Unless, if set, reports that another setting takes this one's place. The field then gets no default, and is
	// left out of a model file while it is zero.
	Unless func() bool
	// Range bounds a number, or each number of a list or map.
	Range Range
	// Choices is the values of a string type; see [Words]. Without any it is free text.
	Choices []string
	// Inverted is for a bool that is the opposite of scikit-learn's, so that false can be its default.
	Inverted bool
	Role     Role

	// OmitDefault leaves the parameter out of a model file while it is zero or has its default.
	OmitDefault bool
	// File, if set, is what encoding/json reads and writes in place of Field.
	File any

	// Command is the name that the command knows the parameter by, if that is not Name. Parameters may
	// share one, as scikit-learn's n_components is either a count or a fraction.
	Command string
	// Also is special values that the command accepts, such as null or "auto". Their Values need not be in Range.
	Also []Spelling
	// Apply, if set, runs once the command has stored every value, and maps this one onto other fields.
	// given is the JSON values by name.
	Apply func(given map[string]any) error
}

// Role is where a parameter appears.
type Role int

const (
	// Setting is a field of the settings, which files hold in their header and the command takes and shows.
	Setting Role = iota
	// Bulk is a Setting that is too large for the header, such as a matrix. The descriptor's State saves it as arrays.
	Bulk
	// Synonym is another way to give the command a setting. It is neither saved nor shown.
	Synonym
	// Ignored is a choice of scikit-learn's that cannot change the answer. The command checks and drops
	// it, so that settings written for Python still work.
	Ignored
	// Placeholder is a key of the model file that is a setting of related estimators but not of this one. It must be
	// zero or absent.
	Placeholder
)

// Spelling maps a special JSON value to a value of the field, as "inf" to math.Inf(1).
type Spelling struct {
	JSON     any    // nil, a bool, a string or a json.Number
	Value    any    // of the field; nil leaves the default
	Note     string // for the help
	Unlisted bool   // leaves it out of the help, and of errors
}

// OrNull lets the command take Python's None for the default.
func OrNull() []Spelling { return []Spelling{{}} }

// OrWhole is for a fraction that shares its name in the command with a count. As in Python, 1.0 is then all, and 1 is one.
func OrWhole() []Spelling { return []Spelling{{JSON: json.Number("1.0"), Value: 1.0, Note: "all"}} }

// Words returns the values of a string type as Choices.
func Words[T ~string](choices ...T) []string {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return words
}

// RandomState is the seed of an estimator's random choices.
func RandomState(field *uint64) Param {
	return Param{Name: "random_state", Field: field, Also: OrNull()}
}

// SparseOutput says whether a transformer's results are sparse. Nil leaves that to the fit.
func SparseOutput(field **bool) Param {
	return Param{Name: "sparse_output", Field: field, OmitDefault: true, Also: []Spelling{{JSON: "auto", Note: "sparse if that is smaller"}}}
}

// IgnoredFlag is an [Ignored] bool, such as copy.
func IgnoredFlag(name string) Param { return Param{Name: name, Field: new(bool), Role: Ignored} }

// IgnoredChoice is an [Ignored] word, such as the name of a solver.
func IgnoredChoice(name string, choices ...string) Param {
	return Param{Name: name, Field: new(string), Choices: choices, Role: Ignored}
}

// OnlyDefault is an [Ignored] parameter for something of scikit-learn's that is not offered here. It takes only the value that
// scikit-learn's get_params gives by default, as [Spelling.JSON], so that the whole of that can be passed to the command.
func OnlyDefault(name string, value any) Param {
	return Param{Name: name, Role: Ignored, Also: []Spelling{{JSON: value}}}
}

// OrUnset returns p, which also takes for its default a value that scikit-learn's get_params may give when none was chosen, such
// as "deprecated".
func (p Param) OrUnset(value any) Param {
	p.Also = append(slices.Clip(p.Also), Spelling{JSON: value, Unlisted: true})
	return p
}

// IgnoredWarmStart is an [Ignored] warm_start. The command fits each estimator once, so there is no earlier fit to start from.
func IgnoredWarmStart() Param { return IgnoredFlag("warm_start") }

// IgnoredNumber is an [Ignored] number that is not negative, such as the tolerance of a solver that is not used here.
func IgnoredNumber(name string) Param {
	return Param{Name: name, Field: new(float64), Range: NotNegative, Role: Ignored}
}

// IgnoredSeed is an [Ignored] random_state, for a solver that is deterministic here.
func IgnoredSeed() Param {
	seed := RandomState(new(uint64))
	seed.Role = Ignored
	return seed
}

// IgnoredJobs takes the values of n_jobs that agree with using every core.
func IgnoredJobs() Param {
	return Param{Name: "n_jobs", Role: Ignored, Also: []Spelling{{JSON: json.Number("-1"), Note: "GOMAXPROCS limits the cores"}, {}}}
}

// GoName returns the name of the field of settings, a pointer to a struct, that p is tied to, or else "".
func (p Param) GoName(settings any) string {
	for field, value := range reflect.ValueOf(settings).Elem().Fields() {
		if field.IsExported() && value.Addr().Interface() == p.Field {
			return field.Name
		}
	}
	return ""
}

// IsUnset reports whether the field asks for its default.
func (p Param) IsUnset() bool {
	field := reflect.ValueOf(p.Field).Elem()
	return field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0
}

// IsOmitted reports whether a model file leaves the parameter out.
func (p Param) IsOmitted() bool {
	return p.IsUnset() && (p.OmitDefault || p.Unless != nil) || p.OmitDefault && p.Is(p.Default)
}

// Set stores a value in the field, or in a new variable if the field is a pointer.
func (p Param) Set(value any) {
	field := reflect.ValueOf(p.Field).Elem()
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	field.Set(reflect.ValueOf(value).Convert(field.Type()))
}

// Is reports whether the field, or what it points at, has this value.
func (p Param) Is(value any) bool {
	field := reflect.Indirect(reflect.ValueOf(p.Field).Elem())
	return value != nil && field.IsValid() && reflect.DeepEqual(field.Interface(), reflect.ValueOf(value).Convert(field.Type()).Interface())
}
