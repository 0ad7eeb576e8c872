package column

import "context"

// Wanted is given the names of all a file's columns, and says which of them to read. It may return nil for all.
// A reader calls it before it decodes a column, and marks the others with [Column.Skip], so that positions hold.
type Wanted func(names []string) []bool

type wantedKey struct{}

// WithWanted returns a context in which dataio.Read reads only some columns.
func WithWanted(ctx context.Context, wanted Wanted) context.Context {
	return context.WithValue(ctx, wantedKey{}, wanted)
}

// Choose returns, for each of a file's columns, whether to read it.
func Choose(ctx context.Context, names []string) []bool {
	if wanted, _ := ctx.Value(wantedKey{}).(Wanted); wanted != nil {
		if chosen := wanted(Distinct(names)); chosen != nil {
			return chosen
		}
	}
	all := make([]bool, len(names))
	for j := range all {
		all[j] = true
	}
	return all
}
