package parquetio

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// leaf is the entries of a column chunk in every row group: values, nulls and empty lists.
type leaf struct {
	*node
	pages   []*page
	entries int
	width   int // the entries in a row, if all have as many

	// The levels of each entry. They are nil if every row has width values, as an embedding's do.
	repetitions, definitions []byte
}

// converter appends the n values that parquet-go decoded to dst.
type converter[T any] func(dst []T, values encoding.Values, n int) ([]T, error)

// readLeaf returns a value for each entry. It decodes runs of pages in parallel, straight into the result, since one
// row group may hold the whole of a large file.
func readLeaf[T any](r *reader, l *leaf, convert converter[T]) (_ []T, err error) {
	if l.pages, l.entries, err = r.findPages(l.node); err != nil {
		return nil, err
	}
	chunk, err := openLeaf(l.node)
	if err = cmp.Or(err, r.budget.Spend(int64(l.entries), int64(unsafe.Sizeof(*new(T))))); err != nil {
		return nil, err
	}
	l.width = l.entries / int(r.NumRows)
	values, runs := hugepage.Make[T](l.entries), runsOf(l.pages)
	err = r.each(len(runs), func(i int) error {
		var dictionary []T
		return r.decode(l.node, chunk, runs[i], func(p *page, decoded parquet.Page) (err error) {
			present, dst := int(decoded.NumValues()-decoded.NumNulls()), values[p.first:p.first:p.first+p.count]
			if data := decoded.Data(); p.dictionary == nil {
				dst, err = convert(dst, data, present)
			} else {
				if d := decoded.Dictionary(); dictionary == nil {
					dictionary, err = convert([]T{}, d.Page().Data(), d.Len())
				}
				for _, index := range data.Int32() {
					if uint(index) < uint(len(dictionary)) {
						dst = append(dst, dictionary[index])
					}
				}
			}
			if err != nil || len(dst) != present || decoded.NumValues() != int64(p.count) {
				return cmp.Or(err, codec.ErrTruncated)
			}
			spread(dst, decoded.DefinitionLevels(), l.definition)
			l.keepLevels(p, decoded)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return values, l.joinLevels(r)
}

// runsOf splits pages into runs that share a dictionary, and are long enough to be worth decoding it again.
func runsOf(pages []*page) (runs [][]*page) {
	left := int64(0)
	for i, p := range pages {
		if left <= 0 || p.dictionary != pages[i-1].dictionary {
			if runs, left = append(runs, nil), 4<<20; p.dictionary != nil {
				left += 16 * p.dictionary.size
			}
		}
		runs[len(runs)-1], left = append(runs[len(runs)-1], p), left-p.size-int64(p.count)
	}
	return runs
}

// spread moves a page's values to the places of their entries, within their capacity.
func spread[T any](values []T, definitions []byte, defined byte) {
	all := values[:cap(values)]
	for from, to := len(values)-1, len(all)-1; from < to; to-- {
		if all[to] = *new(T); definitions[to] == defined {
			all[to], from = values[from], from-1
		}
	}
}

// keepLevels keeps a page's levels unless they are regular: no nulls, and a new row every width values.
func (l *leaf) keepLevels(p *page, decoded parquet.Page) {
	repetitions, regular := decoded.RepetitionLevels(), decoded.NumNulls() == 0
	if l.repetition > 0 {
		starts := 0
		for i := l.firstStart(p); i < p.count && regular; i += l.width {
			starts, regular = starts+1, repetitions[i] == 0
		}
		regular = regular && bytes.Count(repetitions, []byte{l.repetition}) == p.count-starts
	}
	if !regular {
		p.repetitions, p.definitions = slices.Clone(repetitions), slices.Clone(decoded.DefinitionLevels())
	}
}

// firstStart returns where the first row begins in a regular page.
func (l *leaf) firstStart(p *page) int { return (l.width - p.first%l.width) % l.width }

// joinLevels gives the leaf its levels, if any page is irregular, and checks that they make the table's rows.
func (l *leaf) joinLevels(r *reader) error {
	rows := int(r.NumRows)
	if l.entries == rows*l.width && l.width <= math.MaxInt32 && !slices.ContainsFunc(l.pages, func(p *page) bool { return p.definitions != nil }) {
		return nil
	}
	if err := r.budget.Spend(int64(l.entries), 2); err != nil {
		return err
	}
	l.repetitions, l.definitions = bytes.Repeat([]byte{l.repetition}, l.entries), bytes.Repeat([]byte{l.definition}, l.entries)
	for _, p := range l.pages {
		for i := l.firstStart(p); i < p.count && p.definitions == nil; i += l.width {
			l.repetitions[p.first+i] = 0
		}
		copy(l.repetitions[p.first:], p.repetitions)
		copy(l.definitions[p.first:], p.definitions)
	}
	if l.pages = nil; l.repetitions[0] != 0 || bytes.Count(l.repetitions, []byte{0}) != rows ||
		slices.Max(l.repetitions) > l.repetition || slices.Max(l.definitions) > l.definition {
		return codec.ErrTruncated
	}
	return nil
}
