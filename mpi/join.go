package mpi

import (
	"errors"
	"fmt"
	"unsafe"
)

// connection is a World's MPI library, communicator and staging buffer.
type connection struct {
	*library
	initialised  bool    // by Open, and not by the program
	communicator uintptr // a duplicate of MPI_COMM_WORLD, so that the program's own messages never mix with ours

	// Every message passes through this staging buffer, from MPI_Alloc_mem. MPI caches which pages it has registered
	// with the network card, and hooks the C library to learn when they are unmapped, which Go does without that library.
	staging []byte
}

// stagingBytes is the size of the staging buffer. It also keeps every count within MPI's 32 bits.
var stagingBytes = 8 << 20

var (
	wasFinalised bool // MPI was finalised, which a library that is loaded again would not remember
	errFinalised = errors.New("MPI has been finalised, and cannot start again in this process")
)

func (w *World) join() error {
	if wasFinalised {
		return errFinalised
	}
	defer keepSignals()()
	launcher := currentLauncher()
	library, err := findLibrary(launcher)
	if library == nil {
		w.size, w.localSize = 1, 1
		return err
	}
	c := &w.connection
	c.library = library
	if err := c.start(); err != nil {
		return err
	}
	if err := c.call("MPI_Comm_dup", c.world, uintptr(unsafe.Pointer(&c.communicator))); err != nil {
		return err
	}
	if err := c.call("MPI_Comm_set_errhandler", c.communicator, c.errorsReturn); err != nil {
		return err
	}
	if w.rank, w.size, err = c.placeIn(c.communicator); err != nil {
		return err
	}
	if w.size == 1 && launcher.ranks > 1 {
		return errors.Join(fmt.Errorf("the launcher started %d processes, but to %s each is rank 0 of 1: they belong to different MPIs; "+
			"set %s to the launcher's library, or under Slurm choose srun's --mpi", launcher.ranks, c.path, libraryVariable), c.close())
	}
	if w.localRank, w.localSize, err = c.placeOnMachine(); err != nil {
		return err
	}
	var staging *byte
	bytes := max(stagingBytes, w.size*slotBytes)
	if err := c.call("MPI_Alloc_mem", uintptr(bytes), c.infoNull, uintptr(unsafe.Pointer(&staging))); err != nil {
		return err
	}
	c.staging = unsafe.Slice(staging, bytes)
	return nil
}

func (c *connection) start() error {
	if c.finalised() {
		return errFinalised
	}
	var started, provided int32
	if err := c.call("MPI_Initialized", uintptr(unsafe.Pointer(&started))); err != nil || started != 0 {
		return err
	}
	if err := c.call("MPI_Init_thread", 0, 0, c.threadSerialized, uintptr(unsafe.Pointer(&provided))); err != nil {
		return err
	}
	c.initialised = true
	// A call that has no communicator reports errors to MPI_COMM_WORLD or MPI_COMM_SELF, depending on MPI's version.
	return errors.Join(
		c.call("MPI_Comm_set_errhandler", c.world, c.errorsReturn),
		c.call("MPI_Comm_set_errhandler", c.self, c.errorsReturn))
}

func (c *connection) placeIn(communicator uintptr) (rank, size int, err error) {
	var rank32, size32 int32
	err = errors.Join(
		c.call("MPI_Comm_rank", communicator, uintptr(unsafe.Pointer(&rank32))),
		c.call("MPI_Comm_size", communicator, uintptr(unsafe.Pointer(&size32))))
	return int(rank32), int(size32), err
}

func (c *connection) placeOnMachine() (rank, size int, err error) {
	var machine uintptr
	if err := c.call("MPI_Comm_split_type", c.communicator, c.typeShared, 0, c.infoNull, uintptr(unsafe.Pointer(&machine))); err != nil {
		return 0, 0, err
	}
	rank, size, err = c.placeIn(machine)
	return rank, size, errors.Join(err, c.call("MPI_Comm_free", uintptr(unsafe.Pointer(&machine))))
}

func (c *connection) close() error {
	var err error
	if !c.finalised() {
		err = c.call("MPI_Comm_free", uintptr(unsafe.Pointer(&c.communicator)))
		if c.staging != nil {
			err = errors.Join(err, c.call("MPI_Free_mem", c.stagingAddress()))
		}
		if c.initialised {
			err = errors.Join(err, c.call("MPI_Finalize"))
		}
	}
	wasFinalised = c.finalised()
	// Recent MPICH disconnects from its launcher in an exit handler, and the launcher kills every rank if one exits
	// without doing so. Go runs no exit handlers, but unloading the library does.
	if c.constants == mpichABI || c.constants == standardABI {
		err = errors.Join(err, c.unload())
	}
	return err
}

func (l *library) finalised() bool {
	var flag int32
	return l.call("MPI_Finalized", uintptr(unsafe.Pointer(&flag))) != nil || flag != 0
}

func (c *connection) stagingAddress() uintptr { return uintptr(unsafe.Pointer(&c.staging[0])) }
