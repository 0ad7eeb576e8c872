package ranks

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// agree checks that every rank is making the same call.
func (g *Group) agree(method string, settings any) error {
	terms := []string{"the call is " + method}
	if settings != nil {
		for field, value := range reflect.ValueOf(settings).Fields() {
			if field.IsExported() {
				terms = append(terms, field.Name+" is "+g.describe(value))
			}
		}
	}
	all, err := g.exchange("agree", []byte(strings.Join(terms, "\n")), nil)
	if err != nil {
		return err
	}
	first := strings.Split(string(all[0]), "\n")
	for rank, theirs := range all {
		for i, term := range strings.Split(string(theirs), "\n") {
			if i < len(first) && term != first[i] {
				return g.disagree(first[i], 0, term, rank)
			}
		}
	}
	return nil
}

func (g *Group) disagree(one string, oneRank int, other string, otherRank int) error {
	return g.end(fmt.Errorf("%w: the ranks disagree: on rank %d %s, and on rank %d %s", data.ErrInvalidInput, oneRank, one, otherRank, other))
}

// describe returns one short line that differs wherever the values do.
func (g *Group) describe(v reflect.Value) string {
	value := v.Interface()
	switch m, isMatrix := value.(mat.Matrix); {
	case isMatrix:
		input, err := data.FromMatrix(m)
		if err == nil {
			value, err = data.ToSlice[float64](g.ctx, input)
		}
		if err != nil {
			value = "unreadable"
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		value = v.Elem().Interface()
	}
	const longest = 64
	text := fmt.Sprint(value)
	if len(text) > longest || strings.Contains(text, "\n") {
		return fmt.Sprintf("%.*q... (digest %.8x)", longest/2, text, sha256.Sum256([]byte(text)))
	}
	return text
}
