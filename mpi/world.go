// Package mpi fits one model on the rows of many processes, started by mpiexec or Slurm.
//
// It loads the site's MPI when the program runs, so one binary serves every cluster and needs no cgo. It knows the
// standard ABI of MPI 5, MPICH's own and Open MPI's. GPUACCEL_MPI_LIBRARY names the library to load; without it, the
// one that belongs to the launcher is found.
package mpi

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// World is all the processes of a job, for data.WithCommunicator. It is safe for concurrent use, but every rank must
// make the same calls in the same order.
type World struct {
	rank, size, localRank, localSize int

	mutex      sync.Mutex
	calls      chan func() // to the one thread that calls MPI; nil unless the world is open
	done       chan struct{}
	connection connection
	ended      error // why no more can be exchanged
	broken     bool  // MPI itself failed, so that even leaving might wait for ever
}

var _ data.Communicator = (*World)(nil)

var (
	errClosed = errors.New("the world is not open")
	isOpen    atomic.Bool
)

// Open joins the other processes of the job, which must all call it. A process that no launcher started is a world
// of one rank, and needs no MPI.
//
// Open initialises MPI unless the program already has. A process has one open World at a time.
func Open() (*World, error) {
	if !isOpen.CompareAndSwap(false, true) {
		return nil, errors.New("mpi.Open: the world is already open")
	}
	w := &World{calls: make(chan func()), done: make(chan struct{})}
	go serve(w.calls, w.done)
	if err := w.onThread(w.join); err != nil {
		w.stop()
		return nil, fmt.Errorf("mpi.Open: %w", err)
	}
	return w, nil
}

func serve(calls <-chan func(), done chan<- struct{}) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread() // or the thread would end, with whatever MPI keeps in thread-local storage
	for call := range calls {
		call()
		done <- struct{}{}
	}
}

func (w *World) onThread(call func() error) (err error) {
	w.calls <- func() { err = call() }
	<-w.done
	return err
}

func (w *World) stop() {
	close(w.calls)
	w.calls = nil
	isOpen.Store(false)
}

// Rank returns this process's number, from zero.
func (w *World) Rank() int { return query.OrZero(w).rank }

// Size returns the number of processes.
func (w *World) Size() int { return query.OrZero(w).size }

// LocalRank returns this process's number among those on its machine, from zero, to choose a GPU by.
func (w *World) LocalRank() int { return query.OrZero(w).localRank }

// LocalSize returns the number of processes on this one's machine.
func (w *World) LocalSize() int { return query.OrZero(w).localSize }

// Close leaves the job, and waits for the other ranks to leave. Any that are still exchanging get an error that names
// this rank, so a program that defers Close cannot hang them by returning early. Closing again does nothing.
//
// If Open initialised MPI then Close finalises it, and MPI cannot start again in this process.
func (w *World) Close() error {
	w = query.OrZero(w)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.calls == nil {
		return nil
	}
	defer w.stop()
	if err := w.onThread(w.leave); err != nil {
		return fmt.Errorf("mpi.World.Close: %w", err)
	}
	return nil
}

func (w *World) leave() error {
	if w.connection.library == nil {
		return nil
	}
	defer keepSignals()()
	if w.ended == nil {
		_, _ = w.announce(closing, 0, nil) // the others may be doing anything; a failure of MPI shows below
	}
	if w.broken {
		return fmt.Errorf("MPI was left running, so that the launcher ends the job when this process exits: %w", w.ended)
	}
	return w.connection.close()
}
