package categories

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Given returns the column that has the categories texts, in their order and with the counts that c has for them. It also
// returns the values of c that are not among them. It adds to a Category field the texts that it lacks.
func (c Column) Given(f *schema.Field, texts []string) (given Column, unlisted []float64, err error) {
	given = Column{c.Operand, make([]float64, len(texts)), make([]float64, len(texts))}
	codes := make(map[string]int, len(f.Categories))
	for code, text := range f.Categories {
		codes[text] = code
	}
	f.Categories = slices.Clip(f.Categories)
	for i, text := range texts {
		code, known := codes[text]
		switch {
		case known:
			given.Values[i] = float64(code)
		case text == "" && i == len(texts)-1:
			given.Values[i] = math.NaN()
		case text == "":
			return given, nil, errors.New("the missing value must be last")
		case f.Kind == schema.Category:
			given.Values[i], codes[text], f.Categories = float64(len(f.Categories)), len(f.Categories), append(f.Categories, text)
		default:
			if given.Values[i], err = parse(f.Kind, text); err != nil {
				return given, nil, err
			}
		}
	}
	if !given.suits(f) {
		return given, nil, errors.New("one is listed twice")
	}
	keys, positions := given.index()
	for i, v := range c.Values {
		if position := positions[keys.Slot(v)]; position == Unseen {
			unlisted = append(unlisted, v)
		} else {
			given.Counts[position] = c.Counts[i]
		}
	}
	return given, unlisted, nil
}

func parse(kind schema.Kind, text string) (float64, error) {
	if truth, err := strconv.ParseBool(text); err == nil && kind == schema.Boolean {
		return map[bool]float64{true: 1}[truth], nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !valid.Usable(v) {
		return 0, fmt.Errorf("%.80q is not a %s", text, kind)
	}
	return v + 0, nil // which turns -0 into 0
}
