package column

// Handle is what dataio.Table embeds, so that the library can reach a table's columns through [Of] and [Wrap],
// while programs and go doc see nothing.
type Handle struct {
	_   [0]func() // == would compare addresses, not values
	set *Set
}

func (h *Handle) columnHandle() *Handle { return h }

// public is *dataio.Table, which this package cannot name, since dataio imports it.
type public[T any] interface {
	*T
	columnHandle() *Handle
}

// Of returns the columns of a *dataio.Table. A nil or zero one has none.
func Of[T any, P public[T]](table P) *Set {
	if table == nil || table.columnHandle().set == nil {
		return new(Set)
	}
	return table.columnHandle().set
}

// Wrap returns columns as a *dataio.Table: Wrap[dataio.Table](set).
func Wrap[T any, P public[T]](set *Set) P {
	table := P(new(T))
	table.columnHandle().set = set
	return table
}
