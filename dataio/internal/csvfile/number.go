package csvfile

import (
	"strconv"
	"strings"
)

// form is what a cell shows about the decimal mark.
type form uint8

const (
	notNumber    form = iota
	plain             // 12, 1e5, TRUE
	point             // 1.5
	comma             // 1,5
	maybePoint        // 1.234, where the point may be a thousands separator
	maybeComma        // 1,234
	groupedPoint      // 1,234.5 or 1,234,567
	groupedComma      // 1.234,5 or 1.234.567
	forms
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseNumber reads a finite number in any convention. A mark that may be either is taken as decimal.
func parseNumber(text string) (float64, form) {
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
	}
	switch {
	case count == 0 || i < len(text) && text[i]|0x20 != 'e':
		return parseUnusual(text)
	case f == comma && decimals == 0:
		return 0, notNumber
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
		return 0, notNumber
	}
	return v, f
}

// groupers are the marks other than a point or a comma that may separate thousands.
var groupers = []string{"'", "\u2019", "\u00a0", "\u202f"}

// parseUnusual reads booleans, and numbers with padding, a typographic minus or grouped thousands.
func parseUnusual(text string) (float64, form) {
	switch {
	case strings.EqualFold(text, "true"):
		return 1, plain
	case strings.EqualFold(text, "false"):
		return 0, plain
	case len(text) > 400:
		return 0, notNumber
	}
	if trimmed := strings.TrimSpace(text); trimmed != text {
		return parseNumber(trimmed)
	}
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		return parseNumber("-" + rest)
	}
	unsigned := strings.TrimLeft(text, "+-")
	rest := strings.TrimLeft(unsigned, decimalDigits)
	if leading := len(unsigned) - len(rest); leading < 1 || leading > 3 || unsigned[0] == '0' {
		return 0, notNumber
	}
	for _, mark := range append([]string{",", "."}, groupers...) {
		tail := rest
		for strings.HasPrefix(tail, mark) && len(tail)-len(strings.TrimLeft(tail[len(mark):], decimalDigits)) == len(mark)+3 {
			tail = tail[len(mark)+3:]
		}
		if tail == rest || strings.HasPrefix(tail, mark) || tail != "" && (!strings.ContainsAny(tail[:1], ".,") || !allDigits(tail[1:])) {
			continue
		}
		v, f := parseNumber(strings.ReplaceAll(text, mark, ""))
		switch {
		case f != notNumber && mark == ",":
			f = groupedPoint
		case f != notNumber && mark == ".":
			f = groupedComma
		}
		return v, f
	}
	return 0, notNumber
}

const decimalDigits = "0123456789"

func allDigits(text string) bool { return text != "" && strings.TrimLeft(text, decimalDigits) == "" }

func isNumber(text string) bool {
	_, f := parseNumber(text)
	return f != notNumber
}

// isMissing reports whether text is a usual way to write that there is no finite number.
func isMissing(text string) bool {
	switch strings.ToLower(strings.TrimLeft(text, "+-")) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "inf", "infinity":
		return true
	default:
		return false
	}
}
