package dataio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/estimator/record"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

var jsonLinesName = regexp.MustCompile(`(?i)\.(jsonl|ndjson)(\.gz)?$`)

// Logs repeat keys, and cut text in the middle of a character.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// isJSONLines reports whether the first line is a JSON object, or the name says that it should be.
func isJSONLines(path, text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return jsonLinesName.MatchString(path) || strings.HasPrefix(first, "{") && jsontext.Value(first).IsValid(lenientJSON...)
}

// readJSONLines gives a row for each line that is not blank, and a column for each key, in the order in which they appear.
func readJSONLines(ctx context.Context, text string, skip int, budget *codec.Budget) (*column.Set, error) {
	var objects, names []string
	var lines []int32
	for i, line := range splitLines(text, skip) {
		if strings.TrimSpace(line) != "" {
			objects, lines = append(objects, line), append(lines, int32(skip+i+1))
		}
	}
	values, decoder := map[string][]string{}, new(jsontext.Decoder) // each key's JSON in each row, or "" for none
	for row, object := range objects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		members, err := membersOf(decoder, object)
		if err != nil {
			return nil, fmt.Errorf("line %d is not one JSON object (%w); correct it, or remove it", lines[row], err)
		}
		for _, m := range members {
			if values[m.name] == nil {
				if len(names) == codec.MaxColumns {
					return nil, fmt.Errorf("it has more than %d keys", codec.MaxColumns)
				}
				if err := budget.Spend(int64(len(objects)), 32); err != nil {
					return nil, err
				}
				names, values[m.name] = append(names, m.name), hostmemory.Make[string](len(objects))
			}
			values[m.name][row] = m.value
		}
	}
	columns := make([]column.Column, len(names))
	for j, chosen := range column.Choose(ctx, names) {
		if columns[j] = (column.Column{Name: names[j], Rows: len(objects), Lines: lines}); !chosen {
			columns[j].Skip()
		} else if err := storeJSON(&columns[j], values[names[j]], budget); err != nil {
			return nil, err
		}
	}
	return column.NewSet(columns, false), nil
}

// member is a key of an object, and its value's JSON, which is empty for null.
type member struct{ name, value string }

func membersOf(decoder *jsontext.Decoder, object string) (members []member, err error) {
	decoder.Reset(strings.NewReader(object), lenientJSON...)
	if opening, err := decoder.ReadToken(); err != nil {
		return nil, err
	} else if opening.Kind() != '{' {
		return nil, errors.New("it does not begin with {")
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		if token.Kind() == '}' {
			break
		}
		m := member{name: token.String()}
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		if end := int(decoder.InputOffset()); value.Kind() != 'n' {
			m.value = object[end-len(value) : end]
		}
		members = append(members, m)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the object")
	}
	return members, nil
}

// storeJSON gives a column the type that all its values have, or else makes it text. An empty value is null.
func storeJSON(c *column.Column, values []string, budget *codec.Budget) error {
	all := func(test func(string) bool) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return value != "" && !test(value) })
	}
	nulls := converted(values, func(value string) bool { return value == "" })
	switch {
	case all(func(value string) bool { _, err := strconv.ParseInt(value, 10, 64); return err == nil }):
		column.Store(c, converted(values, func(value string) int64 { n, _ := strconv.ParseInt(value, 10, 64); return n }))
	case all(isJSONFloat):
		column.Store(c, converted(values, func(value string) float64 { v, _ := strconv.ParseFloat(value, 64); return v }))
	case all(func(value string) bool { return value == "true" || value == "false" }):
		c.Type = column.Boolean
		column.Store(c, converted(values, func(value string) float64 {
			if value == "true" {
				return 1
			}
			return 0
		}))
	case all(func(value string) bool { return value[0] == '[' && !strings.ContainsAny(value[1:], `"[{`) }):
		return storeJSONLists(c, values, nulls, budget)
	case all(func(value string) bool { return value[0] == '[' || value[0] == '{' }):
		c.StoreOther("a JSON object or list", func(row int) string { return values[row] })
	case slices.ContainsFunc(values, isJSONFloat) && slices.ContainsFunc(values, isJSONString): // some numbers may be quoted
		record.Store(c, func(row int) any {
			if isJSONFloat(values[row]) {
				return json.Number(values[row])
			}
			return textOfJSON(values[row])
		})
		return nil
	default:
		column.Store(c, converted(values, textOfJSON))
	}
	c.SetNulls(nulls)
	return nil
}

func isJSONString(value string) bool { return strings.HasPrefix(value, `"`) }

// textOfJSON returns the content of a string, and any other value as it is written.
func textOfJSON(value string) string {
	if !isJSONString(value) {
		return value
	}
	text, _ := jsontext.AppendUnquote(nil, value) // it is valid, but for bytes that become U+FFFD
	return string(text)
}

// isJSONFloat is false for an integer that float64 may round, which is likely an id.
func isJSONFloat(value string) bool {
	v, err := strconv.ParseFloat(value, 64)
	return err == nil && (math.Abs(v) < 1<<53 || strings.ContainsAny(value, ".eE"))
}

// storeJSONLists takes lists that hold no strings, lists or objects, so that every comma parts two elements.
func storeJSONLists(c *column.Column, lists []string, nulls []bool, budget *codec.Budget) error {
	var elements []string
	offsets := hostmemory.Make[int](len(lists) + 1)
	for row, list := range lists {
		elements = hostmemory.Grow(elements, strings.Count(list, ",")+1)
		for element := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune("[], \t", r) }) {
			elements = append(elements, strings.TrimPrefix(element, "null"))
		}
		offsets[row+1] = len(elements)
	}
	l := column.Lists{
		TypeName: "a JSON list", Elements: column.Column{Name: c.Name, Rows: len(elements)}, Nulls: nulls, Spend: budget.Spend,
		Bounds: func(row int) (start, end int) { return offsets[row], offsets[row+1] },
	}
	if err := storeJSON(&l.Elements, elements, budget); err != nil {
		return err
	}
	return c.StoreLists(l)
}

func converted[T any](values []string, convert func(string) T) []T {
	results := hostmemory.Make[T](len(values))
	for i, value := range values {
		results[i] = convert(value)
	}
	return results
}
