package cell

import (
	"math"
	"strconv"
	"strings"
)

// Form is what a cell is, and what it shows about the decimal mark.
type Form uint8

// The forms. Those after Marker are numbers.
const (
	Word         Form = iota
	Marker            // of a missing value. ParseNumber calls it a Word
	Boolean           // TRUE
	Code              // 007, +1, 12e3 or an integer beyond 2^53: more than its value says
	plain             // 12, 1e-05
	point             // 1.5
	comma             // 1,5
	maybePoint        // 1.234, where the point may be a thousands separator
	maybeComma        // 1,234
	groupedPoint      // 1,234.5 or 1,234,567
	groupedComma      // 1.234,5 or 1.234.567
	forms
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads a finite number in any convention. A mark that may be either is taken as decimal.
func ParseNumber(text string) (float64, Form) {
	i := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		i++
	}
	first, mark, digits := i, -1, uint64(0)
	for ; i < len(text); i++ {
		if d := text[i] - '0'; d <= 9 {
			digits = 10*digits + uint64(d)
		} else if mark < 0 && (text[i] == '.' || text[i] == ',') {
			mark = i
		} else {
			break
		}
	}
	count, decimals, f := i-first, 0, plain
	if mark >= 0 {
		count, decimals, f = count-1, i-mark-1, point
		if decimals == 3 && i == len(text) && mark > first && mark-first <= 3 && text[first] != '0' {
			f = maybePoint
		}
		if text[mark] == ',' {
			f++
		}
	} else if count > 0 && (text[0] == '+' || text[first] == '0' && count > 1) {
		f = Code
	}
	switch {
	case count == 0 || i < len(text) && text[i]|0x20 != 'e':
		return parseUnusual(text)
	case f == comma && decimals == 0:
		return 0, Word
	case i == len(text) && count < len(powersOfTen):
		// Clinger's fast path (1990): both operands are exact in float64, so the quotient is correctly rounded.
		v := float64(digits) / powersOfTen[decimals]
		if text[0] == '-' {
			v = -v
		}
		return v, f
	case f == comma:
		var buffer [40]byte
		pointed := append(buffer[:0], text...)
		pointed[mark] = '.'
		text = string(pointed)
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.IndexByte(text[i:], '_') >= 0 {
		return 0, Word
	}
	if f == plain && (i == len(text) && math.Abs(v) >= 1<<53 || i < len(text) && isDigit(text[i+1])) {
		f = Code
	}
	return v, f
}

// groupers are the marks that may separate thousands.
var groupers = []string{",", ".", "'", "\u2019", "\u00a0", "\u202f"}

// parseUnusual reads booleans, and numbers with padding, a typographic minus or grouped thousands.
func parseUnusual(text string) (float64, Form) {
	switch {
	case len(text) == 4 && strings.EqualFold(text, "true"):
		return 1, Boolean
	case len(text) == 5 && strings.EqualFold(text, "false"):
		return 0, Boolean
	case text == "" || len(text) > 400 || isLetter(text[0]):
		return 0, Word
	}
	if trimmed := strings.TrimSpace(text); trimmed != text {
		return ParseNumber(trimmed)
	}
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		return ParseNumber("-" + rest)
	}
	unsigned := strings.TrimLeft(text, "+-")
	rest := unsigned[countDigits(unsigned):]
	if leading := len(unsigned) - len(rest); leading < 1 || leading > 3 || unsigned[0] == '0' {
		return 0, Word
	}
	for _, mark := range groupers {
		tail := rest
		for strings.HasPrefix(tail, mark) && countDigits(tail[len(mark):]) == 3 {
			tail = tail[len(mark)+3:]
		}
		if tail == rest || strings.HasPrefix(tail, mark) || tail != "" && (!strings.ContainsAny(tail[:1], ".,") || !AllDigits(tail[1:])) {
			continue
		}
		v, f := ParseNumber(strings.ReplaceAll(text, mark, ""))
		switch {
		case f != Word && mark == ",":
			f = groupedPoint
		case f != Word && mark == ".":
			f = groupedComma
		}
		return v, f
	}
	return 0, Word
}

func isDigit(b byte) bool  { return b-'0' <= 9 }
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// countDigits returns how many digits text begins with.
func countDigits(text string) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// AllDigits reports whether text is one or more digits.
func AllDigits(text string) bool { return text != "" && countDigits(text) == len(text) }

// IsNumber reports whether [ParseNumber] reads text.
func IsNumber(text string) bool {
	_, f := ParseNumber(text)
	return f != Word
}
