// Package record reads records, which are maps or structs: one into the row that a model takes, or many into the
// columns of a table.
package record

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
)

// Reader reads the records of one schema. It never changes.
type Reader struct {
	fields []field
	cols   int
}

// field is a schema's field, with its categories indexed.
type field struct {
	schema.Field
	optional bool
	codes    map[string]int
	spelled  map[spelling][]int // the categories that spell a number or a boolean
}

// NewReader returns a reader of records that have a key for each field in use, but may lack the optional ones.
func NewReader(s *schema.Schema, optional []string) (*Reader, error) {
	names := s.Names()
	if names == nil {
		return nil, fmt.Errorf("%w: the model was fitted to columns with no names; fit it to a matrix with a schema", data.ErrInvalidInput)
	}
	for _, key := range optional {
		if !slices.Contains(names, key) {
			return nil, fault(key, errors.New("it is listed as optional, but the model has no such column"))
		}
	}
	r, seen := &Reader{cols: s.Cols()}, map[string]bool{}
	for _, f := range s.Fields {
		if seen[f.Name] {
			return nil, fault(f.Name, errors.New("the model has two columns of that name, and a record cannot"))
		}
		seen[f.Name] = true
		indexed := field{Field: f, optional: slices.Contains(optional, f.Name)}
		indexed.index()
		r.fields = append(r.fields, indexed)
	}
	return r, nil
}

// Read returns a record's row. A category that the fit did not have gets the code after the last that it did, and
// unseen has its text by the position of its field. So it has a document.
func (r *Reader) Read(given any) (row []float64, unseen map[int]string, err error) {
	record, err := viewOf(given)
	if err != nil {
		return nil, nil, err
	}
	row = make([]float64, r.cols)
	rest := row
	for i := range r.fields {
		f := &r.fields[i]
		dst := rest[:f.Width]
		rest = rest[f.Width:]
		value, present := f.find(record)
		var text string
		switch {
		case !present:
			err = absent(record, f.Name, r.fields[i+1:])
		case value == nil:
			fillMissing(dst)
		case f.Kind == schema.Category:
			dst[0], text, err = f.code(value)
		case f.Kind == schema.Text:
			dst[0], text, err = f.document(value)
		default:
			err = f.fill(dst, value)
		}
		if err != nil {
			return nil, nil, fault(f.Name, err)
		}
		if text != "" {
			if unseen == nil {
				unseen = map[int]string{}
			}
			unseen[i] = text
		}
	}
	return row, unseen, nil
}

func fault(key string, err error) error {
	return &data.ColumnError{Column: key, Row: -1, Problem: err.Error()}
}

// find returns the field's value. One that is not used, or is optional and absent, is nil.
func (f *field) find(record view) (value any, present bool) {
	if f.Unused {
		return nil, true
	}
	if value, present = record.get(f.Name); !present {
		value, present = withSpaces(record, f.Name)
	}
	return value, present || f.optional
}

// withSpaces finds the only key that has spaces where a name has underscores, as the names that LightGBM saves do.
func withSpaces(record view, name string) (value any, found bool) {
	if !strings.Contains(name, "_") {
		return nil, false
	}
	for key := range record.keys() {
		if len(key) == len(name) && strings.ReplaceAll(key, " ", "_") == name {
			if found {
				return nil, false
			}
			value, found = record.get(key)
		}
	}
	return value, found
}

// absent describes a key that a record lacks, and lists those of the later fields, so that its sender can add them all at once.
func absent(record view, key string, later []field) error {
	const mostListed = 8
	for other := range record.keys() {
		if strings.EqualFold(strings.TrimSpace(other), strings.TrimSpace(key)) {
			return fmt.Errorf("the record has no such key, though it has %.80q", other)
		}
	}
	var others []string
	for i := range later {
		if _, present := later[i].find(record); !present {
			others = append(others, later[i].Name)
		}
	}
	var also string
	if len(others) > mostListed {
		also = fmt.Sprintf(", nor %.80q and %d more", others[:mostListed], len(others)-mostListed)
	} else if others != nil {
		also = fmt.Sprintf(", nor %.80q", others)
	}
	return fmt.Errorf("the record has no such key%s; give null for a missing value", also)
}

func fillMissing(dst []float64) {
	for i := range dst {
		dst[i] = math.NaN()
	}
}

// fill reads a number, a time or a vector.
func (f *field) fill(dst []float64, value any) (err error) {
	list, ok := listOf(value)
	switch {
	case f.Kind == schema.Number && (ok || f.Width > 1 && isList(list)): // even bytes, such as pixels
	case f.Width == 1:
		dst[0], err = f.number(value)
		return err
	case math.IsNaN(scalarOf(value).number):
		fillMissing(dst)
		return nil
	default:
		return fmt.Errorf("it is %s, but must be a list of %d numbers", describe(value), f.Width)
	}
	if list.Len() != f.Width {
		return fmt.Errorf("it is a list of %d values, but the model takes %d", list.Len(), f.Width)
	}
	for i := range dst {
		switch element := list.Index(i); {
		case element.CanFloat(): // which spares an embedding an allocation for each element
			dst[i], err = f.checked(element.Float())
		default:
			dst[i], err = f.number(element.Interface())
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}
