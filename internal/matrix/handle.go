package matrix

import "github.com/gpuaccel/gpuaccel/internal/matrix/schema"

// Handle is what data.Matrix embeds. Its methods are unexported, so the library can reach a matrix's
// storage through [Of] and [Wrap], while programs and go doc see nothing.
type Handle struct {
	_       [0]func() // == would compare addresses, not values
	storage *Storage
	schema  *schema.Schema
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

// SchemaOf returns the schema of a *data.Matrix, or nil if it has none.
func SchemaOf[M any, P public[M]](m P) *schema.Schema {
	if m == nil {
		return nil
	}
	return m.matrixHandle().schema
}

// WithSchema returns m's rows under another schema, or under none if s is nil. Closing either matrix closes both.
func WithSchema[M any, P public[M]](m P, s *schema.Schema) P {
	if m == nil || SchemaOf(m) == s {
		return m
	}
	described := Wrap[M, P](Of(m))
	described.matrixHandle().schema = s
	return described
}
