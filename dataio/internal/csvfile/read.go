// Package csvfile reads delimited text as people save it, and writes it so that it reads back the same.
package csvfile

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Options are those of dataio.ReadOptions.
type Options struct {
	Delimiter, Decimal rune
	Header             *bool
	Encoding           string
	SkipLines          int
}

func (o Options) check() error {
	_, known := encodings[encodingKey(o.Encoding)]
	switch {
	case o.Delimiter != 0 && !validDelimiter(o.Delimiter):
		return &data.SettingError{Field: "Delimiter", Value: strconv.QuoteRune(o.Delimiter), Want: "an ASCII character that is not a quote, a line break or part of a number"}
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return &data.SettingError{Field: "Decimal", Value: strconv.QuoteRune(o.Decimal), Want: "'.' or ','"}
	case o.Encoding != "" && !known:
		return &data.SettingError{Field: "Encoding", Value: o.Encoding, Want: "utf-8, utf-16le, utf-16be or windows-1252"}
	case o.SkipLines < 0:
		return &data.SettingError{Field: "SkipLines", Value: o.SkipLines, Want: "at least 0"}
	default:
		return nil
	}
}

// grid is the rows of a table, with every cell read as a number where it is one.
type grid struct {
	text      string
	delimiter byte
	width     int
	starts    []int
	lines     []int32
	values    []float64
	counts    []formCounts
}

// Read parses content, which it keeps.
func Read(ctx context.Context, content []byte, options Options, budget *codec.Budget) (*column.Set, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	text, err := decode(content, options.Encoding)
	if err != nil {
		return nil, err
	}
	s, l, err := findTable(text, options)
	if err != nil {
		return nil, err
	}
	g := &grid{text: text, delimiter: s.delimiter, width: l.width}
	if err := g.findRows(ctx, s, budget); err != nil {
		return nil, err
	}
	if len(g.starts) == 0 {
		return nil, fmt.Errorf("%w: it has a header and no rows; if that line is data, set the header option to false", data.ErrEmpty)
	}
	if err := budget.Spend(int64(len(g.starts)+columnOverhead), 8*int64(g.width)); err != nil {
		return nil, err
	}
	if err := g.parse(ctx); err != nil {
		return nil, err
	}
	return column.NewSet(g.columns(l, options.Decimal), !l.header), nil
}

// columnOverhead is about the memory that an empty column takes, in float64s.
const columnOverhead = 64

// findTable returns a scanner at the first row of data.
func findTable(text string, options Options) (s scanner, l layout, err error) {
	s = scanner{text: text, line: 1}
	declared, found := takeSeparatorLine(&s)
	for s.line <= options.SkipLines && !s.done() {
		s.passBreak(s.lineEnd())
	}
	if s.delimiter = cmp.Or(byte(options.Delimiter), declared); options.Delimiter == 0 && !found {
		if s.delimiter, err = detectDelimiter(s, options.Decimal); err != nil {
			return s, l, err
		}
	}
	p := takeSample(s)
	if p.err != nil {
		return s, l, p.err
	}
	if l, err = findLayout(p, options); err != nil {
		return s, l, err
	}
	if s.at, s.line, s.lineFeed = l.first.start, l.first.line, 0; l.header {
		_, err = s.cells(nil, math.MaxInt)
	}
	return s, l, err
}

// findRows notes where each row starts. It is the only serial pass, so it splits a line into cells only if the line
// has a quote or is too short.
func (g *grid) findRows(ctx context.Context, s scanner, budget *codec.Budget) (err error) {
	var cells []cell
	for s.skipBlank() {
		start, line := s.at, s.line
		if end := s.lineEnd(); end-start >= g.width-1 && strings.IndexByte(s.text[start:end], '"') < 0 {
			s.passBreak(end)
		} else if cells, err = g.row(&s, cells); err != nil {
			return err
		} else if g.width > 1 && (record{cells: cells}).filled() == 0 {
			continue
		}
		g.starts, g.lines = append(g.starts, start), append(g.lines, int32(min(line, math.MaxInt32)))
		if len(g.starts)%(1<<14) == 0 {
			if err := cmp.Or(ctx.Err(), budget.Spend(1<<14, 12)); err != nil {
				return err
			}
		}
	}
	return nil
}

// row reads a record that must be as wide as the table, but for trailing delimiters.
func (g *grid) row(s *scanner, cells []cell) ([]cell, error) {
	line, most := s.line, g.width+codec.MaxColumns
	cells, err := s.cells(cells[:0], most)
	if err == nil && (len(cells) < g.width || len(cells) > most || (record{cells: cells}).filled() > g.width) {
		err = widthError(line, len(cells), g.width)
	}
	return cells, err
}

func (g *grid) scannerAt(row int) *scanner {
	return &scanner{text: g.text, delimiter: g.delimiter, at: g.starts[row], line: int(g.lines[row])}
}

func (g *grid) parse(ctx context.Context) error {
	rows, block := len(g.starts), max(1, 1<<16/g.width)
	g.values = hugepage.Make[float64](rows * g.width)
	workers := min(parallel.Workers(), parallel.CeilDiv(rows, max(block, columnOverhead)))
	counts, failures := make([][]formCounts, workers), make([]error, parallel.CeilDiv(rows, block))
	for worker := range counts {
		counts[worker] = make([]formCounts, g.width)
	}
	err := parallel.Blocks(ctx, workers, rows, block, func(worker, start, end int) {
		var cells []cell
		var err error
		for row := start; row < end; row++ {
			if cells, err = g.row(g.scannerAt(row), cells); err != nil {
				failures[start/block] = err
				return
			}
			values, seen := g.values[row*g.width:][:g.width], counts[worker]
			for j := range values {
				v, f := parseNumber(cells[j].text)
				values[j] = v
				seen[j].add(f, row)
			}
		}
	})
	g.counts = counts[0]
	for _, other := range counts[1:] {
		for j := range other {
			g.counts[j].merge(&other[j])
		}
	}
	return cmp.Or(err, cmp.Or(failures...))
}

// cell rescans a row for its j-th cell. That cannot fail, since parse has read the row.
func (g *grid) cell(row, j int, scratch *[]cell) cell {
	*scratch, _ = g.scannerAt(row).cells((*scratch)[:0], j)
	return (*scratch)[j]
}

func (l layout) names() []string {
	names := make([]string, l.width)
	for j := range names {
		if names[j] = strconv.Itoa(j); l.header {
			names[j] = strings.Clone(strings.TrimSpace(l.first.cells[j].value()))
		}
	}
	if l.header && !l.first.cells[0].quoted {
		names[0] = strings.TrimPrefix(names[0], "# ") // as numpy.savetxt writes a header
	}
	return names
}
