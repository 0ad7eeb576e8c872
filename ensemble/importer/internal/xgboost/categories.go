package xgboost

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
)

// The values of split_type.
const (
	numericSplit = iota
	categoricalSplit
)

// maxCategory is the first code that float32 cannot tell from the next, and that XGBoost therefore refuses.
const maxCategory = 1 << 24

// readSets fills t.Sets, and returns where each node's set starts.
func (r *reader) readSets(t *draft.Tree, doc *treeDocument, types []int64) (map[int]int, error) {
	if i := slices.IndexFunc(types, func(v int64) bool { return v != numericSplit && v != categoricalSplit }); i >= 0 {
		return nil, draft.Unsupportedf("it has a split of type %d, which this release does not know; upgrade gpuaccel", types[i])
	}
	if !slices.Contains(types, categoricalSplit) {
		return nil, nil
	}
	d := arrays{typed: r.typed}
	nodes, categories := d.ints("categories_nodes", doc.SetNodes, anyLength), d.ints("categories", doc.Categories, anyLength)
	starts, sizes := d.ints("categories_segments", doc.SetStarts, len(nodes)), d.ints("categories_sizes", doc.SetSizes, len(nodes))
	if d.err != nil {
		return nil, d.err
	}
	places, end := make(map[int]int, len(nodes)), int64(0)
	for i, node := range nodes {
		if starts[i] < end || sizes[i] < 1 || sizes[i] > int64(len(categories))-starts[i] {
			return nil, fmt.Errorf("the categories of node %d are out of range", node)
		}
		members := categories[starts[i]:][:sizes[i]]
		if slices.Min(members) < 0 || slices.Max(members) >= maxCategory {
			return nil, fmt.Errorf("node %d has a category that is negative, or not below %d", node, maxCategory)
		}
		// A set has a bit for every code up to its greatest, so a few bytes of the file can ask for megabytes.
		words, limit := int(slices.Max(members))/32+1, 4<<20+16*int64(r.fileSize)
		if r.setWords.Add(int64(words)) > limit {
			return nil, draft.Unsupportedf("its sets of categories would take more than %d MiB, since their codes are so large; number each column's from 0, and train again", limit>>18)
		}
		places[int(node)], end = len(t.Sets), starts[i]+sizes[i]
		t.Sets = append(append(t.Sets, uint32(words)), make([]uint32, words)...)
		for _, c := range members {
			t.Sets[len(t.Sets)-words+int(c)/32] |= 1 << (c % 32)
		}
	}
	return places, nil
}

// categories returns the names of categories, which a file has since XGBoost 3.1 if it was trained on a data frame.
func (r *reader) categories(f *forest, columns []string) (map[int][]string, error) {
	if count := len(f.Categories.Columns); count != 0 && count != r.Params.Features {
		return nil, draft.Damagedf("it lists categories for %d columns of %d", count, r.Params.Features)
	}
	found := map[int][]string{}
	for col, text := range f.Categories.Columns {
		name := strconv.Itoa(col)
		if col < len(columns) {
			name = columns[col]
		}
		texts, err := r.categoriesOf(text)
		if err != nil {
			return nil, draft.Damagedf("the categories of column %.80q: %w", name, err)
		}
		// These versions measure pandas' strings in characters but cut them in bytes, which garbles them and loses the last.
		if r.version.before(3, 4, 0) && slices.ContainsFunc(texts, isBeyondASCII) {
			return nil, draft.Unsupportedf("column %.80q has categories that are not ASCII, whose names XGBoost garbles before version 3.4; %s", name, draft.HowToName)
		}
		if len(texts) > 0 {
			found[col] = texts
		}
	}
	return found, nil
}

func isBeyondASCII(text string) bool {
	return slices.ContainsFunc([]byte(text), func(b byte) bool { return b >= utf8.RuneSelf })
}

// categoriesOf reads one column's: whole numbers, or bytes with the offset of each string.
func (r *reader) categoriesOf(text []byte) (texts []string, err error) {
	var column struct {
		Offsets array `json:"offsets"`
		Values  array `json:"values"`
		Type    int   `json:"type"`
	}
	d := arrays{typed: r.typed, err: unmarshal(text, &column)}
	offsets, values := d.ints("offsets", column.Offsets, anyLength), d.ints("values", column.Values, anyLength)
	if d.err != nil {
		return nil, d.err
	}
	if column.Offsets == nil {
		for _, v := range values {
			texts = append(texts, strconv.FormatInt(unsigned(v, column.Type), 10))
		}
		return texts, nil
	}
	if len(offsets) > 0 && (offsets[0] < 0 || !slices.IsSorted(offsets) || offsets[len(offsets)-1] > int64(len(values))) {
		return nil, errors.New("their offsets are out of range")
	}
	encoded := make([]byte, len(values))
	for i, v := range values {
		encoded[i] = byte(v)
	}
	for i := 1; i < len(offsets); i++ {
		texts = append(texts, string(encoded[offsets[i-1]:offsets[i]]))
	}
	return texts, nil
}

// unsigned restores a uint16 or a uint32, which UBJSON lacks and holds as a signed number.
func unsigned(v int64, numberType int) int64 {
	const uint16Type, uint32Type = 12, 14
	switch {
	case numberType == uint16Type && v < 0:
		return int64(uint16(v))
	case numberType == uint32Type && v < 0:
		return int64(uint32(v))
	default:
		return v
	}
}
