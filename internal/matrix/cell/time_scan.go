package cell

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// ScanTime splits text into the parts of a time, and reports whether it looks like one. 2026-02-30 does, though
// [Time.In] refuses it. Package time would need a layout for each of the hundreds of spellings.
func ScanTime(text string) (t Time, looksLike bool) {
	if len(text) > 64 {
		return Time{invalid: true}, false
	}
	rest, ok := text, true
	for ok && rest != "" {
		switch b := rest[0]; {
		case isDigit(b):
			rest, ok = t.scanNumber(rest)
		case b == ' ' || b == ',' || b == '.' || b == ':' && t.looksLikeDate():
			rest = rest[1:]
		case (b == '+' || b == '-') && t.hasClock && (t.looksLikeDate() || t.lacksYear()):
			rest, ok = t.scanOffset(rest)
		case b == '-' || b == '/':
			rest, ok = rest[1:], t.count > 0 || t.month != 0
		default:
			rest, ok = t.scanWord(rest)
		}
	}
	if t.IsClock() {
		looksLike = ok
	} else { // what follows a whole date may be a clock or a zone that is unknown here
		looksLike = t.looksLikeDate() && (ok || t.digits[0] == 4 && t.count == 3 || t.digits[2] == 4 || t.hasClock && !t.compact())
	}
	t.invalid = t.invalid || !ok || !looksLike
	return t, looksLike
}

// lacksYear reports whether the year is still to come, as it is after the zone in Sun Oct 03 02:35:22 +0000 2021.
func (t *Time) lacksYear() bool { return t.month != 0 && t.count == 1 && t.digits[0] <= 2 }

// cutNumber reads up to most digits.
func cutNumber(text string, most int) (n, digits int, rest string) {
	for digits < min(most, len(text)) && isDigit(text[digits]) {
		n, digits = 10*n+int(text[digits]-'0'), digits+1
	}
	return n, digits, text[digits:]
}

func (t *Time) scanNumber(text string) (rest string, ok bool) {
	n, digits, rest := cutNumber(text, 8)
	if _, half := cutMeridiem(rest); !t.hasClock && (t.compact() || digits <= 2 && (half != 0 || strings.HasPrefix(rest, ":"))) {
		return t.scanClock(text)
	}
	if t.count == len(t.numbers) {
		return rest, false
	}
	t.numbers[t.count], t.digits[t.count] = n, digits
	if t.count++; t.count == len(t.numbers) || t.month != 0 || rest == "" {
		return rest, true
	}
	// The numbers of a date have the same mark between them, and never only a space.
	switch b := rest[0]; {
	case t.compact():
		return rest, b == 'T' || b == ' ' || isDigit(b)
	case b == '-' || b == '/' || b == '.':
		ok, t.separator = t.separator == 0 || t.separator == b, b
		return rest, ok
	case b == ' ' || b == ',' || b == ':':
		next := strings.TrimLeft(rest, " ,:")
		return rest, next == "" || !isDigit(next[0])
	default:
		return rest, true
	}
}

// scanClock reads 9:05, 09:05:30.25 or 9 PM, or after a compact date 090530.
func (t *Time) scanClock(text string) (rest string, ok bool) {
	var parts [3]int
	parts[0], _, rest = cutNumber(text, 2)
	for i := 1; i < len(parts) && len(rest) > 1 && (rest[0] == ':' || t.compact() && isDigit(rest[0])); i++ {
		var digits int
		if parts[i], digits, rest = cutNumber(strings.TrimPrefix(rest, ":"), 2); digits != 2 {
			return rest, false
		}
		if i == 2 && len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
			var n int
			n, digits, rest = cutNumber(rest[1:], 9)
			t.fraction, rest = float64(n)/powersOfTen[digits], rest[countDigits(rest):]
		}
	}
	hour, minute, second := parts[0], parts[1], parts[2]
	rest, half := cutMeridiem(rest)
	if half != 0 {
		t.invalid, hour = t.invalid || hour > 12, hour%12+12*(half-1)
	}
	t.hasClock, t.clock = true, 3600*hour+60*minute+second
	t.invalid = t.invalid || minute > 59 || second > 60 || t.clock > 24*3600
	if rest != "" && (rest[0] == '+' || rest[0] == '-') && t.IsClock() && len(text)-len(rest) >= len("09:05:30") {
		return t.scanOffset(rest) // but 09:00-11:00 is a range
	}
	return rest, rest == "" || !isDigit(rest[0])
}

// cutMeridiem returns 1 for a leading AM or a.m., 2 for PM, and otherwise 0.
func cutMeridiem(text string) (rest string, half int) {
	rest = strings.TrimPrefix(strings.TrimPrefix(text, " "), "\u202f")
	if len(rest) < 2 || rest[0]|0x20 != 'a' && rest[0]|0x20 != 'p' {
		return text, 0
	}
	if half = 1; rest[0]|0x20 == 'p' {
		half = 2
	}
	if rest = strings.TrimPrefix(rest[1:], "."); rest == "" || rest[0]|0x20 != 'm' || len(rest) > 1 && isLetter(rest[1]) {
		return text, 0
	}
	return rest[1:], half
}

// scanOffset reads +01, +0100 or +01:00. A zone's name after it adds nothing.
func (t *Time) scanOffset(text string) (rest string, ok bool) {
	hours, digits, rest := cutNumber(text[1:], 2)
	minutes, more, rest := cutNumber(strings.TrimPrefix(rest, ":"), 2)
	offset := 3600*hours + 60*minutes
	if text[0] == '-' {
		offset = -offset
	}
	if t.clock -= offset; t.lacksYear() {
		return rest, digits == 2 && more == 2 && hours <= 23 && minutes <= 59
	}
	return "", digits > 0 && more != 1 && hours <= 23 && minutes <= 59 && (rest == "" || rest[0] == '[' || rest[0] == ' ' && countDigits(rest[1:]) == 0)
}

// zones has the hours by which those of RFC 2822 are ahead of UTC.
var zones = map[string]int{"Z": 0, "UTC": 0, "GMT": 0, "UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

func (t *Time) scanWord(text string) (rest string, ok bool) {
	end := 0
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !unicode.IsLetter(r) {
			break
		}
		if end += size; r == '日' {
			break
		}
	}
	word, rest := text[:end], text[end:]
	switch word {
	case "":
		return rest, false
	case "T", "at", "of", "st", "nd", "rd", "th", "年", "月", "日":
		return rest, t.count > 0
	}
	if hours, known := zones[word]; known && t.hasClock {
		if rest != "" && (rest[0] == '+' || rest[0] == '-') {
			return t.scanOffset(rest)
		}
		t.clock -= 3600 * hours
		return rest, true
	}
	abbreviates := func(name string) bool { return end >= 3 && end <= len(name) && strings.EqualFold(word, name[:end]) }
	for month := time.January; month <= time.December && t.month == 0; month++ {
		if abbreviates(month.String()) {
			t.month = int(month)
			return rest, true
		}
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(day.String()) {
			return rest, true
		}
	}
	// Between a day and a year, as in 4. März 2026, it is a month in another language.
	if year := strings.TrimLeft(rest, " .-/"); t.count == 1 && t.digits[0] <= 2 && t.month == 0 && end >= 3 && countDigits(year) == 4 && (year[:2] == "19" || year[:2] == "20") {
		t.month, t.invalid = -1, true
		return rest, true
	}
	return rest, false
}
