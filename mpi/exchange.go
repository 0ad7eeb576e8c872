package mpi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// Every operation starts with the same MPI_Allgather, in which each rank fills a slot with its operation, its length
// and its first bytes. So ranks that disagree get an error where MPI would hang, and a short message needs no second call.
const (
	slotBytes   = 512
	headerBytes = 16
	inlineBytes = slotBytes - headerBytes
)

type operation uint64

const (
	gathering operation = iota
	summing
	closing
)

// announcement is one rank's slot. length counts bytes for a gather, and values for a sum.
type announcement struct {
	length int
	first  []byte // in the staging buffer, and valid until the next collective
}

// AllGather returns every rank's message, in order of rank. Their lengths may differ, or be zero.
func (w *World) AllGather(message []byte) (messages [][]byte, err error) {
	err = w.exchange("AllGather", func() error {
		if w.connection.library == nil {
			messages = [][]byte{slices.Clone(message)}
			return nil
		}
		messages, err = w.gather(message)
		return err
	})
	return messages, err
}

// AllSum replaces each value by its sum over the ranks, which must all pass the same number of values.
func (w *World) AllSum(values []int64) error {
	return w.exchange("AllSum", func() error {
		if w.connection.library == nil {
			return nil
		}
		return w.sum(values)
	})
}

func (w *World) exchange(method string, call func() error) error {
	w = query.OrZero(w)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := w.ended
	if w.calls == nil {
		err = errClosed
	}
	if err == nil {
		err = w.onThread(call)
	}
	if err != nil {
		return fmt.Errorf("mpi.World.%s: %w", method, err)
	}
	return nil
}

//go:uintptrescapes
func (w *World) collective(name string, args ...uintptr) error {
	if err := w.connection.call(name, args...); err != nil {
		w.ended, w.broken = err, true
		return err
	}
	return nil
}

func (w *World) announce(doing operation, length int, content []byte) ([]announcement, error) {
	c := &w.connection
	if c.finalised() {
		w.ended = errors.New("the program has finalised MPI")
		return nil, w.ended
	}
	own := c.staging[w.rank*slotBytes:][:slotBytes]
	binary.LittleEndian.PutUint64(own, uint64(doing))
	binary.LittleEndian.PutUint64(own[8:], uint64(length))
	copy(own[headerBytes:], content)
	if err := w.collective("MPI_Allgather", c.inPlace, 0, c.byteType, c.stagingAddress(), slotBytes, c.byteType, c.communicator); err != nil {
		return nil, err
	}
	all := make([]announcement, w.size)
	var disagreement error
	for rank := range all {
		slot := c.staging[rank*slotBytes:][:slotBytes]
		switch other := operation(binary.LittleEndian.Uint64(slot)); {
		case other == closing:
			w.ended = fmt.Errorf("rank %d has left the job", rank)
			return nil, w.ended
		case other != doing:
			disagreement = errors.New("some ranks called AllGather and others AllSum")
		}
		all[rank] = announcement{int(binary.LittleEndian.Uint64(slot[8:])), slot[headerBytes:]}
	}
	return all, disagreement
}

func (w *World) gather(message []byte) ([][]byte, error) {
	all, err := w.announce(gathering, len(message), message)
	if err != nil {
		return nil, err
	}
	messages, missing := make([][]byte, w.size), make([][]byte, w.size)
	for rank, announced := range all {
		messages[rank] = make([]byte, announced.length)
		missing[rank] = messages[rank][copy(messages[rank], announced.first):]
	}
	c := &w.connection
	counts, offsets := make([]int32, w.size), make([]int32, w.size)
	for {
		used := 0
		for rank, part := range missing {
			count := min(len(part), len(c.staging)-used)
			counts[rank], offsets[rank] = int32(count), int32(used)
			used += count
		}
		if used == 0 {
			return messages, nil
		}
		copy(c.staging[offsets[w.rank]:][:counts[w.rank]], message[len(message)-len(missing[w.rank]):])
		if err := w.collective("MPI_Allgatherv", c.inPlace, 0, c.byteType, c.stagingAddress(),
			uintptr(unsafe.Pointer(&counts[0])), uintptr(unsafe.Pointer(&offsets[0])), c.byteType, c.communicator); err != nil {
			return nil, err
		}
		for rank, part := range missing {
			missing[rank] = part[copy(part, c.staging[offsets[rank]:][:counts[rank]]):]
		}
	}
}

func (w *World) sum(values []int64) error {
	content := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
	all, err := w.announce(summing, len(values), content)
	if err != nil {
		return err
	}
	for rank, announced := range all {
		if announced.length != all[0].length {
			return fmt.Errorf("rank 0 gave %d values and rank %d gave %d", all[0].length, rank, announced.length)
		}
	}
	if len(content) <= inlineBytes {
		clear(values)
		for _, announced := range all {
			for i := range values {
				values[i] += int64(binary.NativeEndian.Uint64(announced.first[8*i:]))
			}
		}
		return nil
	}
	c := &w.connection
	for piece := range slices.Chunk(content, len(c.staging)) {
		copy(c.staging, piece)
		if err := w.collective("MPI_Allreduce", c.inPlace, c.stagingAddress(), uintptr(len(piece)/8), c.int64Type, c.sumOp, c.communicator); err != nil {
			return err
		}
		copy(piece, c.staging)
	}
	return nil
}
