package csvfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/cell"
)

// A sample ends after sampleRecords records, or after sampleCells cells once it has fewRecords.
const (
	sampleRecords = 200
	sampleCells   = 1 << 17
	fewRecords    = 4
)

// sample is the first records of a text, as one delimiter splits them.
type sample struct {
	records     []record
	body        []record // those of the commonest width that hold a number, or all of that width if none does
	width       int
	agreeing    int // records of that width
	numberBytes int
	err         error // the parse error that ended the sample early
}

func takeSample(s scanner) sample {
	var p sample
	var numeric []record
	for cells := 0; len(p.records) < sampleRecords && (cells < sampleCells || len(p.records) < fewRecords) && s.skipBlank(); {
		r := record{start: s.at, line: s.line}
		if r.cells, p.err = s.cells(nil, codec.MaxColumns); len(r.cells) > codec.MaxColumns {
			p.err = fmt.Errorf("line %d has more than %d cells", r.line, codec.MaxColumns)
		}
		if p.err != nil {
			break
		}
		if s.delimiter == ' ' {
			r.cells = r.cells[:max(1, r.filled())]
		}
		before := p.numberBytes
		for _, c := range r.cells {
			if cell.IsNumber(c.text) {
				p.numberBytes += len(c.text)
			}
		}
		if p.numberBytes > before {
			numeric = append(numeric, r)
		}
		p.records, cells = append(p.records, r), cells+len(r.cells)
	}
	if 4*len(numeric) < len(p.records)-fewRecords || numeric == nil {
		numeric = slices.Clone(p.records)
	}
	votes := map[int]int{}
	for _, r := range numeric {
		if votes[len(r.cells)]++; votes[len(r.cells)] >= votes[p.width] {
			p.width = len(r.cells)
		}
	}
	p.body = slices.DeleteFunc(numeric, func(r record) bool { return len(r.cells) != p.width })
	for _, r := range p.records {
		if len(r.cells) == p.width || r.filled() == p.width || len(r.cells) > 1 && len(r.cells) == p.body[0].filled() {
			p.agreeing++
		}
	}
	return p
}

// detectDelimiter tries each delimiter on a sample. It prefers the one that gives the most lines the same number
// of cells, and then the one under which the most text parses as numbers.
func detectDelimiter(s scanner, decimal rune) (byte, error) {
	var best sample
	chosen := byte(noDelimiter)
	for _, s.delimiter = range []byte("\t;,|") {
		p := takeSample(s)
		// A title or a bad line may happen to agree with a wrong delimiter, but many numbers do not.
		clearly := func(a, b sample) bool {
			return a.numberBytes > 2*b.numberBytes && a.agreeing+fewRecords > b.agreeing && a.agreeing > fewRecords
		}
		better := p.agreeing > best.agreeing || p.agreeing == best.agreeing && p.numberBytes > best.numberBytes
		if p.width > 1 && (better && !clearly(best, p) || clearly(p, best)) {
			best, chosen = p, s.delimiter
		}
	}
	switch chosen {
	case noDelimiter, '\t':
		if chosen == '\t' && !slices.ContainsFunc(best.records, hasSpacedNumbers) {
			break
		}
		s.delimiter = ' '
		p := takeSample(s)
		// Aligned numbers may have a tab before a last column of names.
		agrees := p.agreeing > best.agreeing || p.agreeing == best.agreeing && slices.ContainsFunc(best.records, hasAlignedNumbers)
		if p.width > 1 && 2*p.numberBytes >= len(p.body)*p.width && agrees && p.numberBytes > best.numberBytes && !isOneValue(s, p) {
			return ' ', nil
		}
	case ',':
		if isOneValue(s, best) {
			return noDelimiter, nil
		}
		r, found := commaInEveryNumber(best)
		if found && decimal == 0 {
			return 0, fmt.Errorf(`line %d, column 1: %.40q may be one number or two; set the decimal option to "," for one, or the delimiter option to "," for two`,
				r.line, r.cells[0].text+","+r.cells[1].text)
		}
		if found && (decimal == ',' || best.records[0].filled() == 1) {
			return noDelimiter, nil
		}
	}
	return chosen, nil
}

// isOneValue reports whether a sample only splits values such as 4 March 2026 or 12 %, below a header that it does not.
func isOneValue(s scanner, p sample) bool {
	if len(p.records[0].cells) == p.width {
		return false
	}
	s.delimiter = noDelimiter
	lines := takeSample(s).records
	return len(lines) > 1 && !slices.ContainsFunc(lines[1:], func(r record) bool {
		t, _ := cell.ScanTime(r.cells[0].text)
		_, isTime := t.In("")
		return !isTime && cell.ParseAmount(r.cells[0].text).Unit == "" && !cell.IsMissing(r.cells[0].text)
	})
}

func hasSpacedNumbers(r record) bool {
	return slices.ContainsFunc(r.cells, func(c field) bool { return strings.Contains(c.text, " ") && onlyNumbers(c.text) })
}

func hasAlignedNumbers(r record) bool {
	return slices.ContainsFunc(r.cells, func(c field) bool { return strings.Contains(c.text, "  ") && onlyNumbers(c.text) })
}

var beforeComma = regexp.MustCompile(`^[-+]?\d[\d.]*$`)

// commaInEveryNumber reports whether a sample split at commas could as well be one column of numbers.
func commaInEveryNumber(p sample) (first record, found bool) {
	if p.width != 2 {
		return first, false
	}
	for _, r := range p.records {
		whole := r.cells[0].text
		if len(r.cells) == 2 {
			whole += "," + r.cells[1].text
		}
		switch {
		case len(r.cells) == 1 && (!found || cell.IsNumber(whole)): // a header, or a whole number
		case len(r.cells) != 2 || r.cells[0].quoted || r.cells[1].quoted || !beforeComma.MatchString(r.cells[0].text) || !cell.IsNumber(whole):
			return first, false
		case !found:
			first, found = r, true
		}
	}
	return first, found
}

// takeSeparatorLine skips Excel's "sep=;" line, and returns its delimiter.
func takeSeparatorLine(s *scanner) (delimiter byte, found bool) {
	end := s.lineEnd()
	line := strings.Trim(s.text[s.at:end], `"`)
	if len(line) < 5 || !strings.EqualFold(line[:4], "sep=") || !validDelimiter(rune(line[4])) || strings.Trim(line[5:], line[4:5]+" ") != "" {
		return 0, false
	}
	s.passBreak(end)
	return line[4], true
}

func validDelimiter(r rune) bool {
	return r > 0 && r < 0x80 && !strings.ContainsRune("\"\r\n.+-eE0123456789", r)
}
