// Package testranks gives tests a communicator whose ranks are goroutines. Where a real one would hang,
// it fails the test.
package testranks

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
)

// World is a set of ranks, like an MPI communicator. It serves one Run after another.
type World struct {
	// Before, if set, is called as a rank enters a collective, which it numbers from zero in each Run.
	// An error fails that collective on every rank.
	Before func(rank, collective int) error
	// Traffic is what each rank has put into each collective of the last Run.
	Traffic [][]Collective

	t       testing.TB
	mutex   sync.Mutex
	changed *sync.Cond
	round   *round
	gone    int
}

// Collective is an AllGather or an AllSum, and the bytes that one rank gave it.
type Collective struct {
	Sum   bool
	Bytes int
}

type round struct {
	arrived  int
	messages [][]byte
	values   [][]int64
	err      error
}

// New returns a world of this size.
func New(t testing.TB, size int) *World {
	w := &World{t: t, Traffic: make([][]Collective, size)}
	w.changed = sync.NewCond(&w.mutex)
	return w
}

// Run calls work on every rank at once, and returns their errors.
func (w *World) Run(work func(data.Communicator) error) []error {
	errs := make([]error, len(w.Traffic))
	w.round, w.gone = nil, 0
	clear(w.Traffic)
	var running sync.WaitGroup
	for rank := range errs {
		running.Go(func() {
			defer func() {
				w.mutex.Lock()
				defer w.mutex.Unlock()
				w.gone++
				w.changed.Broadcast()
			}()
			errs[rank] = work(member{w, rank})
		})
	}
	running.Wait()
	return errs
}

type member struct {
	*World
	rank int
}

func (m member) Rank() int { return m.rank }
func (m member) Size() int { return len(m.Traffic) }

// meet is a barrier: it returns once every rank has entered. Those in an AllSum give values that are not nil.
func (m member) meet(message []byte, values []int64) (*round, error) {
	var injected error
	if m.Before != nil {
		injected = m.Before(m.rank, len(m.Traffic[m.rank]))
	}
	m.Traffic[m.rank] = append(m.Traffic[m.rank], Collective{values != nil, len(message) + 8*len(values)})
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.round == nil {
		m.round = &round{messages: make([][]byte, m.Size()), values: make([][]int64, m.Size())}
	}
	r := m.round
	r.messages[m.rank], r.values[m.rank], r.err = message, values, errors.Join(r.err, injected)
	if r.arrived++; r.arrived == m.Size() {
		m.round = nil
		m.changed.Broadcast()
	}
	for r.arrived < m.Size() && m.gone == 0 {
		m.changed.Wait()
	}
	differs := func(other []int64) bool { return len(other) != len(values) || (other == nil) != (values == nil) }
	if r.arrived < m.Size() || slices.ContainsFunc(r.values, differs) {
		err := fmt.Errorf("deadlock: rank %d is in a collective that another rank is not, after %+v", m.rank, m.Traffic[m.rank])
		m.t.Error(err)
		return nil, err
	}
	return r, r.err
}

func (m member) AllGather(message []byte) (all [][]byte, err error) {
	r, err := m.meet(slices.Clone(message), nil)
	if err != nil {
		return nil, err
	}
	for _, theirs := range r.messages {
		all = append(all, slices.Clone(theirs))
	}
	return all, nil
}

func (m member) AllSum(values []int64) error {
	r, err := m.meet(nil, append([]int64{}, values...))
	if err != nil {
		return err
	}
	clear(values)
	for _, theirs := range r.values {
		for i, v := range theirs {
			values[i] += v
		}
	}
	return nil
}
