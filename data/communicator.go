package data

// Communicator joins the processes that fit one model together, each to its own rows. Package mpi has one.
//
// Its operations are collective: every rank calls the same ones in the same order, and each returns
// once all have. One fit uses it at a time.
type Communicator interface {
	// Rank returns this process's number, from zero.
	Rank() int
	// Size returns the number of processes.
	Size() int
	// AllGather returns every rank's message, in order of rank. Their lengths may differ, or be zero.
	AllGather(message []byte) ([][]byte, error)
	// AllSum replaces each value by its sum over the ranks, which must all pass the same number of values.
	AllSum(values []int64) error
}
