package mpi

import (
	"fmt"
	"strings"
	"unsafe"
)

type sharedObject struct {
	path   string
	lookUp func(symbol string) uintptr // zero for one that is absent
	unload func() error
}

// library is a loaded MPI.
type library struct {
	sharedObject
	constants
	functions map[string]uintptr
}

// constants holds what mpi.h defines differently in each ABI. A handle is an int in MPICH's and a pointer in the
// others. A uintptr holds either, even as an output argument, since the supported processors are little-endian.
type constants struct {
	world, self, infoNull, errorsReturn   uintptr
	byteType, int64Type, sumOp            uintptr
	inPlace, threadSerialized, typeShared uintptr
}

var standardABI = constants{
	world: 0x101, self: 0x102, infoNull: 0x130, errorsReturn: 0x143,
	byteType: 0x247, int64Type: 0x258, sumOp: 0x21,
	inPlace: 1, threadSerialized: 2048, typeShared: 221,
}

var mpichABI = constants{
	world: 0x44000000, self: 0x44000001, infoNull: 0x1c000000, errorsReturn: 0x54000001,
	byteType: 0x4c00010d, int64Type: 0x4c00083a, sumOp: 0x58000003,
	inPlace: ^uintptr(0), threadSerialized: 2, typeShared: 1,
}

// Open MPI's handles are the addresses of its variables.
func openMPIABI(symbol func(name string) uintptr) constants {
	return constants{
		world: symbol("ompi_mpi_comm_world"), self: symbol("ompi_mpi_comm_self"),
		infoNull: symbol("ompi_mpi_info_null"), errorsReturn: symbol("ompi_mpi_errors_return"),
		byteType: symbol("ompi_mpi_byte"), int64Type: symbol("ompi_mpi_int64_t"), sumOp: symbol("ompi_mpi_op_sum"),
		inPlace: 1, threadSerialized: 2, typeShared: 0,
	}
}

var functionNames = []string{
	"MPI_Init_thread", "MPI_Initialized", "MPI_Finalize", "MPI_Finalized", "MPI_Error_string",
	"MPI_Comm_dup", "MPI_Comm_split_type", "MPI_Comm_free", "MPI_Comm_set_errhandler", "MPI_Comm_rank", "MPI_Comm_size",
	"MPI_Alloc_mem", "MPI_Free_mem", "MPI_Allgather", "MPI_Allgatherv", "MPI_Allreduce",
}

// bind learns a library's ABI from its symbols.
func bind(object sharedObject) (*library, error) {
	path, lookUp := object.path, object.lookUp
	var missing []string
	required := func(name string) uintptr {
		address := lookUp(name)
		if address == 0 {
			missing = append(missing, name)
		}
		return address
	}
	l := &library{sharedObject: object, functions: map[string]uintptr{}}
	for _, name := range functionNames {
		l.functions[name] = required(name)
	}
	var major, minor int32
	if version := lookUp("MPI_Abi_get_version"); version != 0 {
		invoke(version, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))) // -1 from a library with its own ABI
	}
	switch {
	case major == 1:
		l.constants = standardABI
	case major > 1:
		return nil, fmt.Errorf("%s has version %d of the standard ABI, and only version 1 is known", path, major)
	case lookUp("ompi_mpi_comm_world") != 0:
		l.constants = openMPIABI(required)
	case lookUp("MPIR_Dup_fn") != 0: // MPI_DUP_FN, to MPICH and all that keep its ABI
		l.constants = mpichABI
	default:
		return nil, fmt.Errorf("%s is not an MPI with the standard ABI, MPICH's or Open MPI's", path)
	}
	if missing != nil {
		return nil, fmt.Errorf("%s lacks %s; MPI 3 or later is needed", path, strings.Join(missing, ", "))
	}
	return l, nil
}

//go:uintptrescapes
func (l *library) call(name string, args ...uintptr) error {
	code := invoke(l.functions[name], args...)
	if code == 0 {
		return nil
	}
	var text [1024]byte // twice any MPI_MAX_ERROR_STRING
	var length int32
	if invoke(l.functions["MPI_Error_string"], uintptr(code), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length))) != 0 {
		return fmt.Errorf("%s failed with code %d", name, code)
	}
	return fmt.Errorf("%s: %s", name, strings.Join(strings.Fields(string(text[:length])), " "))
}
