package gpu

import (
	"errors"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
)

// The driver copies ordinary Go memory at a tenth of the link's speed. So several goroutines move
// pieces through pinned buffers, each filling one buffer while the link drains its other.
var (
	maxCopiers       = 12
	piecesPerCopier  = 24 // at least, which keeps staging under a tenth of a large input
	arrivalIntervals = 16 // how many times an upload hands over to the kernels
)

// Source is host memory in rows, possibly with gaps between them. On the device the rows are dense.
type Source struct {
	Bytes                  []byte
	Rows, RowBytes, Stride int
}

// Dense returns a slice as a Source.
func Dense[T any](values []T) Source {
	b := Bytes(values)
	return Source{Bytes: b, Rows: 1, RowBytes: len(b), Stride: len(b)}
}

// Bytes returns the memory of a slice of plain numbers.
func Bytes[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// Size returns the bytes that the rows take on the device.
func (from Source) Size() int { return from.Rows * from.RowBytes }

func (from Source) read(to []byte, offset int) {
	if from.Stride == from.RowBytes {
		copy(to, from.Bytes[offset:])
		return
	}
	for row, skip := offset/from.RowBytes, offset%from.RowBytes; len(to) > 0; row, skip = row+1, 0 {
		to = to[copy(to, from.Bytes[row*from.Stride:][skip:from.RowBytes]):]
	}
}

// Put allocates device memory and copies values into it.
func Put[T any](s *Session, values []T) cuda.Ptr {
	from := Dense(values)
	p := s.Alloc(from.Size())
	s.Upload(p, from, nil)
	return p
}

// Upload copies host memory, which is free to change once it returns. If arrived is not nil it is
// told, on this goroutine, each time that more leading rows are in place for the work it queues.
func (s *Session) Upload(to cuda.Ptr, from Source, arrived func(rows int)) {
	send := func(stream *cuda.Stream, stage []byte, offset int) error {
		from.read(stage, offset)
		return stream.CopyToDevice(to.Add(offset), stage)
	}
	if from.Size() <= stageBytes {
		s.movePiece(from.Size(), send)
		if arrived != nil {
			arrived(from.Rows)
		}
		return
	}
	s.movePieces(from.Size(), send, func([]byte, int) {}, func(bytes int) {
		if arrived != nil {
			arrived(bytes / from.RowBytes)
		}
	})
}

// Get waits for the queued work and copies device memory into values.
func Get[T any](s *Session, values []T, from cuda.Ptr) error {
	to := Bytes(values)
	fetch := func(stream *cuda.Stream, stage []byte, offset int) error {
		return stream.CopyToHost(stage, from.Add(offset))
	}
	keep := func(stage []byte, offset int) { copy(to[offset:], stage) }
	if len(to) > stageBytes {
		s.movePieces(len(to), fetch, keep, func(int) {})
		return s.Err()
	}
	s.movePiece(len(to), func(stream *cuda.Stream, stage []byte, _ int) error {
		err := errors.Join(fetch(stream, stage, 0), stream.Synchronize())
		keep(stage, 0)
		return err
	})
	return s.Err()
}

// queueCopy queues the copy of the piece at offset, to or from stage.
type queueCopy func(stream *cuda.Stream, stage []byte, offset int) error

// movePiece runs a transfer that fits one buffer, on the session's own stream.
func (s *Session) movePiece(size int, queue queueCopy) {
	if s.Err() != nil || size == 0 {
		return
	}
	stage, err := takeStage(s.Device())
	if err != nil {
		s.fail(err)
		return
	}
	defer returnStage(s.Device(), stage)
	s.fail(queue(s.stream, stage[:size], 0))
	s.fail(s.stream.Synchronize())
}

// movePieces runs a large transfer on a stream of its own. It calls copied from any goroutine when
// a piece has crossed, and ordered on this one when the session's stream will wait for that many
// leading bytes.
func (s *Session) movePieces(size int, queue queueCopy, copied func(stage []byte, offset int), ordered func(bytes int)) {
	// The other stream must not run ahead of the allocation, or of the kernels that fill it.
	if s.Wait() != nil {
		return
	}
	link, err := s.Device().NewStream()
	if err != nil {
		s.fail(err)
		return
	}
	defer func() { s.fail(link.Close()) }()

	pieces := parallel.CeilDiv(size, stageBytes)
	todo, queued := make(chan int, pieces), make(chan int, pieces)
	for piece := range pieces {
		todo <- piece
	}
	close(todo)
	group, ctx := errgroup.WithContext(s.ctx)
	for range min(max(pieces/piecesPerCopier, 4), pieces, maxCopiers, parallel.Workers()) {
		group.Go(func() error {
			c := copier{link: link, queue: queue, copied: copied}
			for piece := range todo {
				offset := piece * stageBytes
				if err := errors.Join(ctx.Err(), c.start(offset, min(stageBytes, size-offset))); err != nil {
					return errors.Join(err, c.close())
				}
				queued <- piece
			}
			return c.close()
		})
	}
	var copyErr error
	go func() {
		copyErr = group.Wait()
		close(queued)
	}()

	isQueued, leading, handed := make([]bool, pieces), 0, 0
	for piece := range queued {
		for isQueued[piece] = true; leading < pieces && isQueued[leading]; {
			leading++
		}
		if leading == pieces || leading-handed > max(pieces/arrivalIntervals, 8) {
			s.follow(link)
			ordered(min(leading*stageBytes, size))
			handed = leading
		}
	}
	s.fail(copyErr)
}

// follow makes the session's later work wait for what is queued on another stream.
func (s *Session) follow(other *cuda.Stream) {
	event, err := s.Device().NewEvent()
	if err != nil {
		s.fail(err)
		return
	}
	s.fail(other.Record(event))
	s.fail(s.stream.Await(event))
	s.fail(event.Close())
}
