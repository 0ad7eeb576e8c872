package csvfile

import "github.com/gpuaccel/gpuaccel/internal/matrix/cell"

// shape is what the body of a sample shows about each column.
type shape struct {
	body    []record
	width   int // without trailing delimiters
	numeric []bool
}

func newShape(p sample) shape {
	s := shape{body: p.body, width: 1}
	for _, r := range p.records {
		if len(r.cells) == p.width {
			s.width = max(s.width, r.filled())
		}
	}
	for j := range s.width {
		numbers := s.count(j, 0, func(c field) bool { return cell.IsNumber(c.text) })
		texts := s.count(j, 0, func(c field) bool { return !cell.IsNumber(c.text) && !cell.IsNoNumber(c.text) })
		s.numeric = append(s.numeric, numbers > 0 && numbers >= texts)
	}
	return s
}

// count returns how many cells of a column, below a line, pass a test.
func (s shape) count(j, line int, test func(field) bool) (n int) {
	for _, r := range s.body {
		if r.line > line && test(r.cells[j]) {
			n++
		}
	}
	return n
}

// compare returns, among the numeric columns, those in which r has text (perhaps a name) and those in which it has a
// number. A quoted integer above unquoted cells counts as a name.
func (s shape) compare(r record) (names, numbers []int) {
	for j, c := range r.cells[:min(len(r.cells), s.width)] {
		switch {
		case !s.numeric[j] || cell.IsNoNumber(c.text):
		case !cell.IsNumber(c.text):
			names = append(names, j)
		case c.quoted && cell.AllDigits(c.text) && s.count(j, r.line, func(c field) bool { return !c.quoted }) > 0:
			names = append(names, j)
		default:
			numbers = append(numbers, j)
		}
	}
	return names, numbers
}
