// Package lazy defers a costly part of an immutable model to the first call that needs it.
package lazy

import (
	"context"
	"sync/atomic"
)

// Value is built once. Unlike with sync.Once, a caller can stop waiting for it, and a build that fails is tried again.
type Value[T any] struct {
	building chan struct{} // a lock that a cancelled call can stop waiting for
	built    atomic.Pointer[T]
}

// New returns a value that is not built yet.
func New[T any]() *Value[T] { return &Value[T]{building: make(chan struct{}, 1)} }

// Get returns the value, and calls build if there is none yet.
func (l *Value[T]) Get(ctx context.Context, build func() (*T, error)) (*T, error) {
	if v := l.Built(); v != nil {
		return v, nil
	}
	select {
	case l.building <- struct{}{}:
		defer func() { <-l.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if v := l.Built(); v != nil {
		return v, nil
	}
	v, err := build()
	if err == nil {
		l.built.Store(v)
	}
	return v, err
}

// Built returns the value, or nil if no build has succeeded.
func (l *Value[T]) Built() *T { return l.built.Load() }
