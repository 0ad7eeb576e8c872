package mpi

import (
	"errors"
	"unsafe"
)

// ShrinkStagingBuffer makes short messages travel in many pieces.
func ShrinkStagingBuffer() { stagingBytes = 4096 }

// Misuse makes a call that MPI must refuse.
func (w *World) Misuse() error {
	return w.exchange("Misuse", func() error {
		c := &w.connection
		return w.collective("MPI_Allgather", c.inPlace, 0, c.byteType, c.stagingAddress(), ^uintptr(0), c.byteType, c.communicator)
	})
}

// LibraryPath says which library was loaded.
func (w *World) LibraryPath() string { return w.connection.path }

// HasStandardABI reports whether it has the ABI of MPI 5.
func (w *World) HasStandardABI() bool { return w.connection.constants == standardABI }

// StartAsProgram initialises MPI as a program of its own would, and returns the call that finalises it.
func StartAsProgram() (finalise func() error, err error) {
	l, err := findLibrary(currentLauncher())
	if err != nil {
		return nil, err
	}
	var provided int32
	finalise = func() error { return errors.Join(l.call("MPI_Finalize"), l.unload()) }
	return finalise, l.call("MPI_Init_thread", 0, 0, l.threadSerialized, uintptr(unsafe.Pointer(&provided)))
}

// Expected gives the likeliest library and the number of ranks, from the environment.
func Expected() (library string, ranks int) {
	l := currentLauncher()
	if l.libraries == nil {
		return "", l.ranks
	}
	return l.libraries[0], l.ranks
}
