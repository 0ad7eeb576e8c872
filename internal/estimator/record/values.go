package record

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// number reads one value of a Number, Boolean or Time field.
func (f *field) number(value any) (float64, error) {
	switch s := scalarOf(value); {
	case s.kind == schema.Category:
		v, err := cell.Parse(s.text, &f.Field)
		if err != nil {
			return 0, err
		}
		return f.checked(v)
	case math.IsNaN(s.number), s.kind == f.Kind, s.kind.IsNumeric() && f.Kind.IsNumeric():
		return f.checked(s.number)
	case f.Kind == schema.Time: // a number might count seconds or milliseconds, or spell a date
		return 0, fmt.Errorf("it is %s, but must be a date or time, as text", describe(value))
	default:
		return 0, fmt.Errorf("it is %s, but must be a %s", describe(value), f.Kind)
	}
}

func (f *field) checked(v float64) (float64, error) {
	switch {
	case math.IsNaN(v), f.Kind != schema.Time && cell.IsChosen(v, f.Missing):
		return math.NaN(), nil
	case !valid.Usable(v):
		return 0, fmt.Errorf("%v is too large", v)
	case f.Kind == schema.Boolean && v != 0 && v != 1:
		return 0, fmt.Errorf("%v is not true or false", v)
	default:
		return v, nil
	}
}

// spelling is a number or a boolean that the text of a category spells.
type spelling struct {
	kind   schema.Kind
	number float64
}

func (f *field) index() {
	f.codes, f.spelled = make(map[string]int, len(f.Categories)), map[spelling][]int{}
	for code, text := range f.Categories {
		f.codes[text] = code
		for _, kind := range []schema.Kind{schema.Number, schema.Boolean} {
			if v, ok := query.ValueOf(text, kind); ok {
				f.spelled[spelling{kind, v}] = append(f.spelled[spelling{kind, v}], code)
			}
		}
	}
}

// code reads the value of a Category field. It also returns the text of a category that the fit did not have.
func (f *field) code(value any) (code float64, unseen string, err error) {
	s := scalarOf(value)
	switch {
	case s.kind == "" || s.kind == schema.Time:
		return 0, "", fmt.Errorf("it is %s, but must be a category, as text", describe(value))
	case math.IsNaN(s.number):
		return math.NaN(), "", nil
	case s.kind != schema.Category && (s.text == "" || math.Abs(s.number) < exactBelow):
		switch codes := f.spelled[spelling{s.kind, s.number}]; {
		case len(codes) == 1:
			return float64(codes[0]), "", nil
		case len(codes) > 1:
			return 0, "", fmt.Errorf("%v may be the category %.40q or %.40q; give it as text", value, f.Categories[codes[0]], f.Categories[codes[1]])
		default:
			s.text = scalar{kind: s.kind, number: s.number}.spelled() // so that 2.0 is 2
		}
	}
	text := strings.TrimSpace(s.text)
	for _, candidate := range [...]string{s.text, text} {
		if code, ok := f.codes[candidate]; ok && text != "" && !slices.Contains(f.Missing, text) {
			return float64(code), "", nil
		}
	}
	if text == "" || slices.Contains(f.Missing, text) || f.Missing == nil && cell.IsMissing(text) {
		return math.NaN(), "", nil
	}
	return float64(len(f.Categories)), text, nil
}

// document reads the value of a Text field, as the first of its documents.
func (f *field) document(value any) (code float64, text string, err error) {
	s := scalarOf(value)
	if s.kind == "" || s.kind == schema.Time {
		return 0, "", fmt.Errorf("it is %s, but must be text", describe(value))
	}
	text = s.spelled()
	if trimmed := strings.TrimSpace(text); text == "" || trimmed != "" && slices.Contains(f.Missing, trimmed) {
		return math.NaN(), "", nil
	}
	return 0, text, nil
}
