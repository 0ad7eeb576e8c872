package matrix

// Handle is what data.Matrix embeds. Its methods are unexported, so the library can reach a matrix's
// storage through [Of] and [Wrap], while programs and go doc see nothing.
type Handle struct {
	_       [0]func() // == would compare addresses, not values
	storage *Storage
}

func (h *Handle) matrixHandle() *Handle { return h }

// public is *data.Matrix, which this package cannot name, since data imports it.
type public[M any] interface {
	*M
	matrixHandle() *Handle
}

// Of returns the storage of a *data.Matrix: nil for a nil one, and no rows for a zero one.
func Of[M any, P public[M]](m P) *Storage {
	if m == nil {
		return nil
	}
	if s := m.matrixHandle().storage; s != nil {
		return s
	}
	return new(Storage)
}

// Wrap returns storage as a *data.Matrix, which is nil if s is: Wrap[data.Matrix](s).
func Wrap[M any, P public[M]](s *Storage) P {
	if s == nil {
		return nil
	}
	m := P(new(M))
	m.matrixHandle().storage = s
	return m
}
