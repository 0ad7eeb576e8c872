package data

import "fmt"

// ColumnError is a named column, or a cell of one, that cannot be used.
type ColumnError struct {
	Column  string
	Row     int    // from zero, or -1 if the whole column is meant
	Line    int    // from one in a text file, and otherwise 0
	Problem string // with its remedy
}

func (e *ColumnError) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("line %d, column %.80q: %s", e.Line, e.Column, e.Problem)
	case e.Row >= 0:
		return fmt.Sprintf("row %d, column %.80q: %s", e.Row, e.Column, e.Problem)
	default:
		return fmt.Sprintf("column %.80q: %s", e.Column, e.Problem)
	}
}

// Unwrap returns [ErrInvalidInput].
func (e *ColumnError) Unwrap() error { return ErrInvalidInput }
