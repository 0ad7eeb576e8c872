package conformance

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// named gives names to rows that have none.
func (s *suite) named(rows sample) sample {
	if rows.schema == nil {
		return rows.asTable(0)
	}
	return rows
}

// rearranged returns the listed columns, after extra ones of every form. Categories get other codes, and one is added
// that no row has.
func (s sample) rearranged(cols ...int) sample {
	fields := []schema.Field{
		{Name: "extra category", Kind: schema.Category, Width: 1, Categories: []string{"only"}},
		{Name: "extra time", Kind: schema.Time, Width: 1}, {Name: "extra gaps", Kind: schema.Number, Width: 1},
	}
	rows := mat.NewDense(len(s.ids), len(fields)+len(cols), nil)
	rows.Set(0, 2, nan)
	for _, col := range cols {
		field, values := s.schema.Fields[col], mat.Col(nil, col, s.rows)
		if field.Kind == schema.Category {
			field.Categories = append(slices.Clone(field.Categories), "unused")
			slices.Reverse(field.Categories)
			for i, code := range values {
				values[i] = float64(len(field.Categories)-1) - code
			}
		}
		rows.SetCol(len(fields), values)
		fields = append(fields, field)
	}
	s.rows, s.x, s.schema = rows, rows, &schema.Schema{Fields: fields}
	return s
}

func (s *suite) columnsAreMatchedByName() {
	train, test, classes := s.named(s.train), s.named(s.test), strings.Fields("a b c d e f g h i j")
	model, err := s.tryFit(train, data.WithClassNames(classes))
	require.NoError(s, err)
	loaded := s.newModel()
	_, err = call(loaded, "UnmarshalBinary", s.marshal(model))
	require.NoError(s, err)
	s.sameDescription(loaded, model)
	s.remembers(model, train.schema, classes)
	want := s.ask(model, train, test)
	s.agree("named against nameless", s.Tolerance, want, s.expected())
	if len(s.queries()) == 0 {
		return
	}
	nameless, moved := test, test.rearranged(2, 0, 3, 1)
	nameless.schema = nil
	s.agree("by position", 0, s.ask(loaded, train, nameless), want)
	s.agree("in another order", 0, s.ask(model, train, moved), want)
	if s.onGPU {
		plain := moved
		plain.schema = nil
		moved.x, err = onDevice(s, plain.input())
		require.NoError(s, err)
	}
	s.agree("loaded, and in another order", 0, s.ask(loaded, train, moved), want)
	for _, name := range s.queries() {
		_, err := apply(s.ctx, loaded, name, test.rearranged(3, 1, 0))
		s.refusedColumn("a lacking column", name, err, train.schema.Fields[2].Name)
	}
}

func (s *suite) remembers(model reflect.Value, given *schema.Schema, classes []string) {
	named := model.Interface().(interface {
		FeatureNamesIn() []string
		Schema() []data.Field
	})
	assert.Equal(s, given.Names(), named.FeatureNamesIn())
	require.Len(s, named.Schema(), len(given.Fields))
	for i, field := range named.Schema() {
		assert.Equal(s, []string{given.Fields[i].Name, string(given.Fields[i].Kind)}, []string{field.Name, string(field.Kind)})
	}
	if classifier, ok := model.Interface().(interface{ ClassNames() []string }); ok && s.spec.Task == estimator.Classification {
		assert.Equal(s, classes, classifier.ClassNames())
	}
}

func (s *suite) refusedColumn(what, method string, err error, column string) {
	s.Helper()
	var bad *data.ColumnError
	if s.refused(what, method, err, data.ErrInvalidInput) && assert.ErrorAs(s, err, &bad, what) {
		assert.Equal(s, column, bad.Column, "%s: %v", what, err)
	}
}

// otherFormsAreRefused checks that codes and seconds are never taken for numbers, nor NaN let through.
func (s *suite) otherFormsAreRefused() {
	model := s.fit(s.named(s.train))
	for form, col := range map[query.Forms]int{query.Missing: 2, query.Categories: categoryCol, query.Times: timeCol} {
		if (s.spec.Accepts &^ s.Refuses).Has(form) {
			continue
		}
		spoil := func(rows sample) sample {
			if form != query.Missing {
				return rows.asTable(s.forms | form)
			}
			rows = s.named(rows).clone()
			rows.rows.Set(1, col, math.NaN())
			return rows
		}
		train := spoil(s.train)
		_, err := s.tryFit(train)
		s.refusedColumn("a form that it does not accept", s.Fit, err, train.schema.Fields[col].Name)
		for _, name := range s.queries() {
			_, err := apply(s.ctx, model, name, spoil(s.test))
			s.refusedColumn("a form that it does not accept", name, err, train.schema.Fields[col].Name)
		}
	}
}
