package csvfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// layout is where a table begins in its file.
type layout struct {
	first  record
	header bool // first names the columns
	guess  bool // it is a header only because a line of text above others usually is
	width  int
	body   []record // a sample of the rows
}

// findLayout skips title lines, and decides whether the next record is a header or data.
func findLayout(p sample, options Options) (layout, error) {
	if len(p.records) == 0 {
		return layout{}, errors.New("there is no table in it")
	}
	s := newShape(p)
	at := 0
	for options.SkipLines == 0 && at+1 < len(p.records) && s.isTitle(p.records[at:]) {
		at++
	}
	l := layout{first: p.records[at], width: s.width}
	var err error
	if options.Header != nil {
		l.header = *options.Header
	} else if l.header, err = s.isHeader(l.first); err != nil {
		return l, err
	}
	l.guess = l.header && options.Header == nil && !slices.Contains(s.numeric, true)
	if l.body = p.records[at:]; l.header {
		l.body = l.body[1:]
		l.width = max(l.width, l.first.filled())
	}
	names, _ := s.compare(l.first)
	for _, title := range p.records[:at] {
		// With no row of names below it, this may be a header or a row of the wrong width.
		if len(names) == 0 && (title.filled() > 1 || onlyNumbers(title.cells[0].text)) {
			return l, fmt.Errorf("line %d has %d cells, and line %d has %d; correct it or set the delimiter option, or if it is a title set the skip-lines option to %d",
				title.line, title.filled(), l.first.line, l.first.filled(), l.first.line-1)
		}
	}
	if len(l.first.cells) < l.width {
		return l, widthError(l.first.line, len(l.first.cells), l.width)
	}
	return l, nil
}

// onlyNumbers reports whether text may be a row that has some other delimiter.
func onlyNumbers(text string) bool {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;|\t ", r) })
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !cell.IsNumber(part) })
}

func (s shape) isTitle(records []record) bool {
	r := records[0]
	names, numbers := s.compare(r)
	if r.filled() != s.width {
		if len(r.cells) < s.width || r.filled() > s.width {
			return true
		}
		nextNames, _ := s.compare(records[1])
		return r.filled() == 1 && !cell.IsNumber(r.cells[0].text) || len(nextNames) > 0 && (len(names) > 0 || len(numbers) == 0)
	}
	// A line as wide as the table is a title only if a header follows it, and it has a comment mark, a number, or a
	// blank line after it.
	next := records[1]
	nextNames, nextNumbers := s.compare(next)
	apart := next.line > r.line+1 || strings.HasPrefix(r.cells[0].text, "#") || len(numbers) > 0
	return apart && len(names) > 0 && len(nextNames) > 0 && len(nextNumbers) == 0
}

func (s shape) isHeader(r record) (bool, error) {
	if len(r.cells) < s.width {
		return false, nil
	}
	recurring := 0 // cells of text that come again below, as a class does
	for j, c := range r.cells[:s.width] {
		if !s.numeric[j] && !c.empty() && s.count(j, r.line, func(below field) bool { return below.text == c.text }) > 0 {
			recurring++
		}
	}
	if !slices.Contains(s.numeric, true) {
		return 2*recurring <= s.width && !s.hasValue(r), nil
	}
	names, numbers := s.compare(r)
	start, counts := counting(r, numbers)
	positions := counts && start == 0
	switch {
	case len(names) > 0 && recurring > 0:
		return false, undecidedHeader(r, names[0], "is not a number, but the rest of the line is like those below")
	case len(numbers) == 0:
		return len(names) > 0 || r.cells[0].empty() && r.filled() > 1, nil
	case positions && (r.cells[0].empty() && numbers[0] == 1 || len(names) > 0 && len(numbers) > 1):
		return true, nil // pandas' default names (0, 1, ...), after its index or among other names
	case len(names) > 0:
		return false, undecidedHeader(r, names[0], "is not a number, but others on the line are")
	case len(numbers) > 1 && counts && (start == 0 || start >= 1900 && start <= 2100), s.wholeAboveFractions(r, numbers):
		return false, undecidedHeader(r, numbers[0], "and the numbers beside it may be names or data")
	default:
		return false, nil
	}
}

// hasValue reports whether r has a time or an amount of money above others, as a row of data does.
func (s shape) hasValue(r record) bool {
	isTime := func(c field) bool { _, ok := cell.ScanTime(c.text); return ok && !cell.IsNumber(c.text) }
	isAmount := func(c field) bool { return cell.ParseAmount(c.text).Unit != "" }
	for j, c := range r.cells[:s.width] {
		if isTime(c) && s.count(j, r.line, isTime) > 0 || isAmount(c) && s.count(j, r.line, isAmount) > 0 {
			return true
		}
	}
	return false
}

func undecidedHeader(r record, j int, problem string) error {
	return fmt.Errorf("line %d, column %d: %.40q %s; set the header option to say whether this line names the columns", r.line, j+1, r.cells[j].text, problem)
}

// counting reports whether those cells of r are consecutive integers.
func counting(r record, columns []int) (start int, ok bool) {
	for i, j := range columns {
		if i == 0 {
			start, _ = strconv.Atoi(r.cells[j].text)
		}
		if r.cells[j].text != strconv.Itoa(start+i) {
			return 0, false
		}
	}
	return start, len(columns) > 0
}

// wholeAboveFractions reports whether r has rising integers, such as wavelengths, in columns that have no others.
func (s shape) wholeAboveFractions(r record, columns []int) bool {
	previous := -1
	for _, j := range columns {
		v, err := strconv.Atoi(r.cells[j].text)
		if err != nil || v <= previous || s.count(j, r.line, func(c field) bool { return cell.AllDigits(strings.TrimPrefix(c.text, "-")) }) > 0 {
			return false
		}
		previous = v
	}
	return len(s.body) > fewRecords
}

func widthError(line, cells, width int) error {
	if cells > width {
		return fmt.Errorf("line %d has more than the table's %d cells; quote cells that hold the delimiter, or set the delimiter or skip-lines option", line, width)
	}
	return fmt.Errorf("line %d ends before column %d, and the table has %d; complete or remove the line, or set the delimiter or skip-lines option", line, cells+1, width)
}
