package mpi

import (
	"errors"
	"fmt"
	"unsafe"
)

// link is what a World holds of MPI.
type link struct {
	*library
	initialised  bool    // by Open, and not by the program
	communicator uintptr // a duplicate of MPI_COMM_WORLD, so that the program's own messages never mix with ours

	// Every message passes through this memory of MPI's. MPI remembers which pages it has registered with the network
	// card, and watches the C library to learn when they go; Go returns pages to the system without it.
	stage []byte
}

// stageBytes also keeps every count within MPI's 32 bits.
var stageBytes = 8 << 20

var (
	spent    bool // MPI was finalised, which a library that is loaded again would not remember
	errSpent = errors.New("MPI has been finalised, and cannot start again in this process")
)

func (w *World) join() error {
	if spent {
		return errSpent
	}
	defer keepSignals()()
	launcher := currentLauncher()
	library, err := findLibrary(launcher)
	if library == nil {
		w.size, w.localSize = 1, 1
		return err
	}
	l := &w.link
	l.library = library
	if err := l.start(); err != nil {
		return err
	}
	if err := l.call("MPI_Comm_dup", l.world, uintptr(unsafe.Pointer(&l.communicator))); err != nil {
		return err
	}
	if err := l.call("MPI_Comm_set_errhandler", l.communicator, l.errorsReturn); err != nil {
		return err
	}
	if w.rank, w.size, err = l.placeIn(l.communicator); err != nil {
		return err
	}
	if w.size == 1 && launcher.ranks > 1 {
		return errors.Join(fmt.Errorf("the launcher started %d processes, but to %s each is rank 0 of 1: they belong to different MPIs; "+
			"set %s to the launcher's library, or under Slurm choose srun's --mpi", launcher.ranks, l.path, libraryVariable), l.close())
	}
	if w.localRank, w.localSize, err = l.placeOnMachine(); err != nil {
		return err
	}
	var stage *byte
	bytes := max(stageBytes, w.size*slotBytes)
	if err := l.call("MPI_Alloc_mem", uintptr(bytes), l.infoNull, uintptr(unsafe.Pointer(&stage))); err != nil {
		return err
	}
	l.stage = unsafe.Slice(stage, bytes)
	return nil
}

func (l *link) start() error {
	if l.finalised() {
		return errSpent
	}
	var started, provided int32
	if err := l.call("MPI_Initialized", uintptr(unsafe.Pointer(&started))); err != nil || started != 0 {
		return err
	}
	if err := l.call("MPI_Init_thread", 0, 0, l.threadSerialized, uintptr(unsafe.Pointer(&provided))); err != nil {
		return err
	}
	l.initialised = true
	// A call that has no communicator reports to one of these, by MPI's version.
	return errors.Join(
		l.call("MPI_Comm_set_errhandler", l.world, l.errorsReturn),
		l.call("MPI_Comm_set_errhandler", l.self, l.errorsReturn))
}

func (l *link) placeIn(communicator uintptr) (rank, size int, err error) {
	var rank32, size32 int32
	err = errors.Join(
		l.call("MPI_Comm_rank", communicator, uintptr(unsafe.Pointer(&rank32))),
		l.call("MPI_Comm_size", communicator, uintptr(unsafe.Pointer(&size32))))
	return int(rank32), int(size32), err
}

func (l *link) placeOnMachine() (rank, size int, err error) {
	var machine uintptr
	if err := l.call("MPI_Comm_split_type", l.communicator, l.typeShared, 0, l.infoNull, uintptr(unsafe.Pointer(&machine))); err != nil {
		return 0, 0, err
	}
	rank, size, err = l.placeIn(machine)
	return rank, size, errors.Join(err, l.call("MPI_Comm_free", uintptr(unsafe.Pointer(&machine))))
}

func (l *link) close() error {
	var err error
	if !l.finalised() {
		err = l.call("MPI_Comm_free", uintptr(unsafe.Pointer(&l.communicator)))
		if l.stage != nil {
			err = errors.Join(err, l.call("MPI_Free_mem", l.stageAddress()))
		}
		if l.initialised {
			err = errors.Join(err, l.call("MPI_Finalize"))
		}
	}
	spent = l.finalised()
	// Recent MPICH takes leave of its launcher in an exit handler, and the launcher kills every rank if one exits without.
	// Go runs no such handlers, but unloading the library does.
	if l.constants == mpichABI || l.constants == standardABI {
		err = errors.Join(err, l.unload())
	}
	return err
}

func (l *library) finalised() bool {
	var flag int32
	return l.call("MPI_Finalized", uintptr(unsafe.Pointer(&flag))) != nil || flag != 0
}

func (l *link) stageAddress() uintptr { return uintptr(unsafe.Pointer(&l.stage[0])) }
