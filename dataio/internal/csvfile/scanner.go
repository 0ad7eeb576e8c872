package csvfile

import (
	"fmt"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// field is a cell without its quotes, or else without its surrounding spaces.
type field struct {
	text   string
	quoted bool
}

func (c field) empty() bool { return c.text == "" }

// value undoes the doubling of quotes, and the apostrophe that Write puts before a formula.
func (c field) value() string {
	text := c.text
	if c.quoted {
		text = strings.ReplaceAll(text, `""`, `"`)
	}
	if strings.HasPrefix(text, "'") && cell.LooksLikeFormula(text) {
		return text[1:]
	}
	return text
}

// record is a row that is not blank.
type record struct {
	start, line int
	cells       []field
}

// filled returns the number of cells up to the last that is not empty.
func (r record) filled() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].empty() {
		n--
	}
	return n
}

// noDelimiter makes each line one cell. It is NUL, which decode refuses in text.
const noDelimiter = 0

// scanner walks the records of a text. encoding/csv would copy each, and knows neither lone carriage
// returns nor which cells were quoted.
type scanner struct {
	text      string
	delimiter byte
	at, line  int
	lineFeed  int // caches the position of the next '\n'; valid while it is greater than at
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

func (s *scanner) isPadding(b byte) bool { return b == ' ' || b == '\t' && s.delimiter != '\t' }

// lineEnd returns the position of the next line break, or of the end.
func (s *scanner) lineEnd() int {
	if s.lineFeed <= s.at {
		s.lineFeed = len(s.text)
		if i := strings.IndexByte(s.text[s.at:], '\n'); i >= 0 {
			s.lineFeed = s.at + i
		}
	}
	if i := strings.IndexByte(s.text[s.at:s.lineFeed], '\r'); i >= 0 {
		return s.at + i
	}
	return s.lineFeed
}

// passBreak moves past the line break at end.
func (s *scanner) passBreak(end int) {
	if strings.HasPrefix(s.text[end:], "\r\n") {
		end++
	}
	s.at, s.line = min(end+1, len(s.text)), s.line+1
}

// skipBlank skips lines that hold only spaces and delimiters, and reports whether a record follows.
func (s *scanner) skipBlank() bool {
	for !s.done() {
		if blank, _ := s.passBlank(); !blank {
			return true
		}
	}
	return false
}

// passBlank moves past the line if it holds only spaces and delimiters, and reports whether it had a delimiter.
func (s *scanner) passBlank() (blank, delimited bool) {
	i := s.at
	for ; i < len(s.text) && s.text[i] != '\n' && s.text[i] != '\r'; i++ {
		if b := s.text[i]; !s.isPadding(b) {
			if delimited = true; b != s.delimiter {
				return false, false
			}
		}
	}
	s.passBreak(i)
	return true, delimited
}

// cells appends the cells of the next record to dst, and stops once there are more than most.
func (s *scanner) cells(dst []field, most int) ([]field, error) {
	text, i := s.text, s.at
	for len(dst) <= most {
		for i < len(text) && s.isPadding(text[i]) {
			i++
		}
		start, next := i, field{}
		if i < len(text) && text[i] == '"' {
			end := closingQuote(text, i+1)
			if end < 0 {
				return dst, fmt.Errorf("line %d, cell %d: a quote is never closed; close it, or double it if it is part of the text", s.line, len(dst)+1)
			}
			next, i = field{text[i+1 : end], true}, end+1
		}
		rest := i
		for i < len(text) {
			if b := text[i]; b == s.delimiter || b <= '\r' && (b == '\n' || b == '\r' || b == '\t' && s.delimiter == ' ') {
				break
			}
			i++
		}
		end := i
		for end > rest && s.isPadding(text[end-1]) {
			end--
		}
		if next.quoted {
			breaks := countLines(next.text)
			if breaks > 0 && end > rest { // two stray quotes would swallow the rows between them
				return dst, fmt.Errorf("line %d, cell %d: a quote is not closed where the cell ends; close it, or double it if it is part of the text", s.line, len(dst)+1)
			}
			s.line += breaks
		}
		if !next.quoted || end > rest {
			next = field{text: text[start:end]}
		}
		if dst = append(dst, next); i == len(text) || text[i] == '\n' || text[i] == '\r' {
			break
		}
		i++
	}
	s.passBreak(i)
	return dst, nil
}

func closingQuote(text string, from int) int {
	for {
		i := strings.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		if from += i + 1; from == len(text) || text[from] != '"' {
			return from - 1
		}
		from++
	}
}

func countLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}
