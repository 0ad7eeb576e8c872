package dataio

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/estimator/record"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

var (
	jsonLinesName = regexp.MustCompile(`(?i)\.(jsonl|ndjson)(\.gz)?$`)
	// jsonStart matches an object up to its first value, or an empty one, even within a list.
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*("([^"\\\r\n]|\\.)*"\s*:|\}\s*([\r\n]|$))`)
	firstLine = regexp.MustCompile(`^[^\r\n]*(\r\n?|\n)?`)
)

// isJSONLines reports whether the text begins as JSON's objects do, or the name says that it should. So JSON in another
// layout, or with a faulty first line, is refused as JSON and not read as CSV.
func isJSONLines(path, text string, skip int) bool {
	for ; skip > 0 && text != ""; skip-- {
		text = text[len(firstLine.FindString(text)):]
	}
	return jsonLinesName.MatchString(path) || jsonStart.MatchString(text)
}

// readJSONLines gives a row for each line that is not blank, and the columns that [FromRecords] would. Only the values of
// wanted keys are decoded, one key at a time.
func readJSONLines(ctx context.Context, text string, skip int, budget *codec.Budget) (*column.Set, error) {
	var objects []string
	var lines []int32
	for i, line := range splitLines(text, skip) {
		if strings.TrimSpace(line) != "" {
			objects, lines = append(objects, line), append(lines, int32(skip+i+1))
		}
	}
	values := map[string][]json.RawMessage{} // of each key, in each row
	for row, object := range objects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		members, err := membersOf(object)
		if err != nil {
			return nil, fmt.Errorf("line %d is not one JSON object (%w); JSON Lines has a whole object on each line, with no list around them", lines[row], err)
		}
		for key, value := range members {
			if values[key] == nil {
				if len(values) == codec.MaxColumns {
					return nil, fmt.Errorf("it has more than %d keys", codec.MaxColumns)
				}
				if err := budget.Spend(int64(len(objects)), 32); err != nil {
					return nil, err
				}
				values[key] = hostmemory.Make[json.RawMessage](len(objects))
			}
			values[key][row] = value
		}
	}
	keys := slices.Sorted(maps.Keys(values))
	columns := make([]column.Column, len(keys))
	for j, chosen := range column.Choose(ctx, keys) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if columns[j] = (column.Column{Name: keys[j], Rows: len(objects), Lines: lines}); !chosen {
			columns[j].Skip()
		} else if err := storeJSON(&columns[j], values[keys[j]], budget); err != nil {
			return nil, err
		}
	}
	return column.NewSet(columns, false), nil
}

func membersOf(object string) (members map[string]json.RawMessage, err error) {
	if !strings.HasPrefix(strings.TrimSpace(object), "{") { // Unmarshal would take null for an object
		return nil, fmt.Errorf("it begins %.20q", object)
	}
	err = json.Unmarshal([]byte(object), &members)
	return members, err
}

// storeJSON gives a column its values, of which an empty one is absent.
func storeJSON(c *column.Column, values []json.RawMessage, budget *codec.Budget) error {
	if slices.ContainsFunc(values, isNested) {
		c.StoreOther("a JSON object or list", func(row int) string { return string(values[row]) })
		nulls := hostmemory.Make[bool](c.Rows)
		for row, value := range values {
			nulls[row] = value == nil || string(value) == "null"
		}
		c.SetNulls(nulls)
		return nil
	}
	var stream bytes.Buffer
	decoder, decoded, width := json.NewDecoder(&stream), hostmemory.Make[any](c.Rows), 0
	decoder.UseNumber() // so that a long id keeps its digits
	for row, value := range values {
		if value == nil {
			continue
		}
		stream.Write(value)
		stream.WriteByte('\n')
		if err := decoder.Decode(&decoded[row]); err != nil {
			return err
		}
		if list, ok := decoded[row].([]any); ok {
			width = max(width, len(list))
		}
	}
	if err := budget.Spend(int64(c.Rows), 8*int64(width)); err != nil { // a missing vector is as wide as any
		return err
	}
	record.Store(c, func(row int) any { return decoded[row] })
	return nil
}

// isNested reports whether a value is an object, or a list that cannot be a vector.
func isNested(value json.RawMessage) bool {
	return bytes.HasPrefix(value, []byte("{")) || bytes.HasPrefix(value, []byte("[")) && bytes.ContainsAny(value[1:], `"[{`)
}
