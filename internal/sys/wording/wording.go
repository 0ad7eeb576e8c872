// Package wording phrases counts and lists for messages.
package wording

import (
	"fmt"
	"strings"
)

// Count returns a number and a noun whose plural ends in s, as in "1 row" and "2 rows".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// List joins the first names, up to shown, and counts the rest.
func List(shown int, names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Shape describes a matrix or a table on one line, with the first names of its columns, if it has any.
func Shape(rows, cols int, kind string, names []string) string {
	text := fmt.Sprintf("%d x %d %s", rows, cols, kind)
	if len(names) > 0 {
		text += " [" + List(12, names) + "]"
	}
	return text
}
