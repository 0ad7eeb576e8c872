package lightgbm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// section is the lines key=value of the header or of one tree. It keeps the first error of reading them, after which
// results may have any length.
type section struct {
	values map[string]string
	err    error
}

func sectionOf(text string) *section {
	s := &section{values: map[string]string{}}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.Trim(line, blanks), "=")
		s.values[key] = value
	}
	return s
}

// blanks is what may surround a line. A column's name may end in any other kind of space.
const blanks = " \t\r\n"

func (s *section) has(key string) bool {
	_, ok := s.values[key]
	return ok
}

// count reads one number, which cannot be negative.
func (s *section) count(key string) int {
	v, err := strconv.ParseUint(s.values[key], 10, 31)
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("%s is %.40q, which is not a count", key, s.values[key])
	}
	return int(v)
}

func (s *section) words(key string, length int) []string {
	return list(s, key, length, func(word string) (string, error) { return strings.Clone(word), nil })
}

func (s *section) ints(key string, length int) []int64 {
	return list(s, key, length, func(word string) (int64, error) { return strconv.ParseInt(word, 10, 64) })
}

func (s *section) floats(key string, length int) []float64 {
	return list(s, key, length, func(word string) (float64, error) {
		v, err := strconv.ParseFloat(strings.Replace(word, "-nan", "nan", 1), 64)
		if errors.Is(err, strconv.ErrRange) {
			return v, nil
		}
		return v, err
	})
}

// list reads values with single spaces between them. It counts them first, since length is only the file's claim.
func list[T any](s *section, key string, length int, parse func(string) (T, error)) []T {
	text := s.values[key]
	if found := min(len(text), 1) + strings.Count(text, " "); s.err == nil && found != length {
		s.err = fmt.Errorf("%s has %d entries, and should have %d", key, found, length)
	}
	if s.err != nil || length == 0 {
		return nil
	}
	values := make([]T, 0, length)
	for word := range strings.SplitSeq(text, " ") {
		v, err := parse(word)
		if err != nil {
			s.err = fmt.Errorf("%s has %.40q, which is not the right kind of number", key, word)
			return nil
		}
		values = append(values, v)
	}
	return values
}

// lineAfter returns the rest of the first line that starts with prefix, the text's own first line aside.
func lineAfter(text, prefix string) (rest string, found bool) {
	_, rest, found = strings.Cut(text, "\n"+prefix)
	rest, _, _ = strings.Cut(rest, "\n")
	return strings.Trim(rest, blanks), found
}
