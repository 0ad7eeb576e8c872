package cell

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Amount is a number as a spreadsheet shows it: $1,200.50, 45%, (12) or 1 200.
type Amount struct {
	value float64
	Form  Form
	Unit  string // a currency, "%" or nothing
}

var currencyCodes = []string{"USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "US$", "R$", "kr"}

// ParseAmount reads a number that may have a currency or a percent sign, an accountant's minus, or spaces between its
// thousands. Its Form is Word if text is no such thing.
func ParseAmount(text string) (a Amount) {
	if a.value, a.Form = ParseNumber(text); a.Form != Word || len(text) > 64 || !strings.ContainsFunc(text, unicode.IsDigit) {
		return a
	}
	negative := false
	for { // the unit may stand inside the sign or outside it
		text = strings.TrimSpace(text)
		if rest, ok := cutMinus(text); ok && !negative {
			text, negative = rest, true
		} else if rest, unit := cutUnit(text); unit != "" && a.Unit == "" {
			text, a.Unit = rest, unit
		} else {
			break
		}
	}
	if text == "" || !isDigit(text[0]) && text[0] != '.' && (text[0] != '+' || negative) {
		return Amount{}
	}
	if a.value, a.Form = ParseNumber(strings.ReplaceAll(text, " ", "\u00a0")); negative {
		a.value = -a.value
	}
	if a.Form == maybeComma && (a.Unit == "$" || a.Unit == "£" || a.Unit == "¥") { // these are written with a decimal point
		a.value, a.Form = math.Round(1000*a.value), groupedPoint
	}
	return a
}

func cutMinus(text string) (rest string, found bool) {
	if len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')' {
		return text[1 : len(text)-1], true
	}
	for _, minus := range []string{"-", "\u2212"} {
		if rest, found = strings.CutPrefix(text, minus); found {
			return rest, true
		}
	}
	return strings.CutSuffix(text, "-")
}

func cutUnit(text string) (rest, unit string) {
	for _, code := range currencyCodes {
		if rest, ok := strings.CutSuffix(text, " "+code); ok {
			return rest, code
		}
		// USD12 could as well be a product's code.
		if rest, ok := strings.CutPrefix(text, code); ok && (strings.HasPrefix(rest, " ") || strings.HasSuffix(code, "$")) {
			return rest, code
		}
	}
	if r, size := utf8.DecodeRuneInString(text); unicode.Is(unicode.Sc, r) {
		return text[size:], text[:size]
	}
	if r, size := utf8.DecodeLastRuneInString(text); r == '%' || unicode.Is(unicode.Sc, r) {
		return text[:len(text)-size], text[len(text)-size:]
	}
	return text, ""
}

// Number returns the amount's value in a column with these marks. A percentage is its fraction, as in a spreadsheet.
func (a Amount) Number(marks Marks) float64 {
	v := marks.Correct(a.value, a.Form)
	if a.Unit == "%" && !math.IsInf(v, 0) {
		// Moving the decimal point makes 45.1% exactly 0.451, which a division would not.
		var buffer [48]byte
		v, _ = strconv.ParseFloat(string(append(strconv.AppendFloat(buffer[:0], v, 'f', -1, 64), "e-2"...)), 64)
	}
	return v
}

// IsQuantity reports whether text is a fraction with a few other characters beside it, such as 1.5 kg, 2.5M or <0.05.
func IsQuantity(text string) bool {
	number := strings.TrimRightFunc(strings.TrimLeft(text, "<>=~ "), func(r rune) bool { return !unicode.IsDigit(r) })
	_, f := ParseNumber(number)
	return f >= point && len(text)-len(number) <= 6
}
