package cell

import "strings"

// LooksLikeFormula reports whether a spreadsheet might run text as a formula (CSV injection). Leading apostrophes are
// ignored, so that text which is already escaped gets one more, and reading can always remove exactly one.
func LooksLikeFormula(text string) bool {
	text = strings.TrimLeft(strings.TrimLeft(text, "'"), " ")
	return strings.IndexAny(text, "=+-@\t\r\n\uff1d\uff0b\uff0d\uff20") == 0
}

// Escape puts an apostrophe before text that looks like a formula.
func Escape(text string) string {
	if LooksLikeFormula(text) {
		return "'" + text
	}
	return text
}

// LooksLikeValue reports whether text would be read as a number, or as the lack of one.
func LooksLikeValue(text string) bool { return IsNumber(text) || IsNoNumber(text) }

// IsNoNumber reports whether text is a usual way to write that there is no finite number.
func IsNoNumber(text string) bool {
	return IsMissingValue(strings.TrimLeft(text, "+-")) || IsInfinity(text)
}

// AppendCSV appends text as a cell, in quotes if it needs them or they are asked for.
func AppendCSV(out []byte, text string, quote bool) []byte {
	if !quote && !strings.ContainsAny(text, ",;|\t \"\r\n#=\x1a\ufeff") {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
