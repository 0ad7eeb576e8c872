// Package csvfile reads delimited text as people save it, and writes it so that it reads back the same.
package csvfile

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// Options are those of dataio.ReadOptions.
type Options struct {
	Delimiter, Decimal rune
	Header             *bool
	Encoding           string
	SkipLines          int
	KeepEmptyRows      bool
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

// Decode checks the options, and returns content as UTF-8, in the same memory if it is that already.
func Decode(content []byte, options Options) (string, error) {
	if err := options.check(); err != nil {
		return "", err
	}
	return decode(content, options.Encoding)
}

// Read parses text from [Decode], which it keeps.
func Read(ctx context.Context, text string, options Options, budget *codec.Budget) (*column.Set, error) {
	s, l, err := findTable(text, options)
	if err != nil {
		return nil, err
	}
	f := &file{text: text, delimiter: s.delimiter, width: l.width, guessedHeader: l.guess, quotesMarkText: l.quotesMarkText()}
	g := &grid{file: f, locale: cell.Locale{Decimal: options.Decimal, Semicolons: s.delimiter == ';'}}
	if err := g.findRows(ctx, s, l.header, budget); err != nil {
		return nil, err
	}
	if !options.KeepEmptyRows {
		if first := slices.Index(g.starts, blankRow); first >= 0 {
			line, before := g.lines[first], len(g.starts)
			g.skipBlankRows()
			logging.Logger().WarnContext(ctx, "gpuaccel: skipped lines of empty cells", "count", before-len(g.starts), "first_line", line)
		}
	}
	if len(g.starts) == 0 {
		return nil, fmt.Errorf("%w: it has a header and no rows; if that line is data, set the header option to false", data.ErrEmpty)
	}
	if err := budget.Spend(columnOverhead, 8*int64(f.width)); err != nil {
		return nil, err
	}
	f.nameColumns(l)
	var wanted []int
	for j, chosen := range column.Choose(ctx, f.names) {
		if chosen {
			wanted = append(wanted, j)
		}
	}
	if err := budget.Spend(int64(len(g.starts)), 8*int64(len(wanted))); err != nil {
		return nil, err
	}
	if err := g.parse(ctx, wanted); err != nil {
		return nil, err
	}
	if err := g.findLocale(ctx, wanted); err != nil {
		return nil, err
	}
	columns := make([]column.Column, f.width)
	for j := range columns {
		columns[j] = g.column(j)
	}
	return column.NewSet(columns, !l.header), nil
}

// columnOverhead is about the memory that an empty column takes, in float64s.
const columnOverhead = 96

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

// file is what is known of a table before its rows are read.
type file struct {
	text           string
	delimiter      byte
	width          int
	names          []string
	index          []bool // which columns are pandas' index
	guessedHeader  bool
	quotesMarkText bool
}

// GuessedHeader is part of column.Source.
func (f *file) GuessedHeader() bool { return f.guessedHeader }

func (f *file) nameColumns(l layout) {
	f.names, f.index = make([]string, l.width), make([]bool, l.width)
	leading := l.header
	for j := range f.names {
		name := strconv.Itoa(j)
		if l.header {
			name = strings.Clone(strings.TrimSpace(l.first.cells[j].value()))
			if j == 0 && !l.first.cells[0].quoted {
				name = strings.TrimPrefix(name, "# ") // as numpy.savetxt writes a header
			}
		}
		leading = leading && name == "" && j < l.width-1
		f.names[j], f.index[j] = cmp.Or(name, "Unnamed: "+strconv.Itoa(j)), leading || column.IsIndexName(name)
	}
	f.names = column.Distinct(f.names)
}

// quotesMarkText reports whether "NA" in quotes differs from NA without. It does unless the file quotes all its text.
func (l layout) quotesMarkText() bool {
	anyBare := l.width == 1
	isBareText := func(c field) bool {
		anyBare = anyBare || !c.quoted && !c.empty()
		return !c.quoted && !c.empty() && !cell.IsNumber(c.text)
	}
	return slices.ContainsFunc(l.body, func(r record) bool { return slices.ContainsFunc(r.cells, isBareText) }) ||
		anyBare && slices.ContainsFunc(l.first.cells, isBareText)
}
