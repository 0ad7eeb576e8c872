package ranks

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// The status of a message's sender, from best to worst.
const (
	statusOK uint32 = iota
	statusOverflow
	statusRestart
	statusFailed
)

// A header is the status, and a checksum of the name of the step, which shows if the ranks have diverged.
const headerBytes = 8

// fail tells the other ranks of an error that ends the fit.
func (g *Group) fail(err error) { _, _ = g.send(statusFailed, "", encodeFailure(err), err) }

// exchange is an AllGather of payloads, where own is the error of the work that made this rank's. An algorithm
// may recover from valid.ErrOverflow, so all ranks are told of that. Any other error is returned unsent, since
// this rank's back end may still recover from it by starting again.
func (g *Group) exchange(step string, payload []byte, own error) ([][]byte, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	switch err := g.ctx.Err(); {
	case err != nil:
		g.fail(err)
		return nil, g.Err()
	case own == nil:
		return g.send(statusOK, step, payload, nil)
	case errors.Is(own, valid.ErrOverflow):
		return g.send(statusOverflow, step, nil, nil)
	default:
		return nil, own
	}
}

func (g *Group) send(status uint32, step string, payload []byte, failure error) ([][]byte, error) {
	tag := crc32.ChecksumIEEE([]byte(step))
	message := binary.LittleEndian.AppendUint32(make([]byte, 0, headerBytes+len(payload)), status)
	message = append(binary.LittleEndian.AppendUint32(message, tag), payload...)
	messages, err := g.comm.AllGather(message)
	if err == nil && len(messages) != g.comm.Size() {
		err = fmt.Errorf("it gathered %d messages from %d ranks", len(messages), g.comm.Size())
	}
	if err != nil {
		return nil, g.broken(err)
	}
	payloads, failures := make([][]byte, len(messages)), make([]error, len(messages))
	worst, outOfStep := statusOK, false
	for rank, m := range messages {
		if len(m) < headerBytes {
			return nil, g.end(errOutOfStep)
		}
		theirs := binary.LittleEndian.Uint32(m)
		payloads[rank], worst, outOfStep = m[headerBytes:], max(worst, theirs), outOfStep || binary.LittleEndian.Uint32(m[4:]) != tag
		if theirs == statusFailed {
			failures[rank] = decodeFailure(payloads[rank])
		}
	}
	switch {
	case worst == statusFailed:
		failures[g.comm.Rank()] = failure
		return nil, g.end(rootFailure(failures))
	case worst == statusRestart:
		g.restarting = true
		return nil, errRestart
	case outOfStep || worst > statusFailed:
		return nil, g.end(errOutOfStep)
	case worst == statusOverflow:
		return nil, valid.ErrOverflow
	default:
		return payloads, nil
	}
}

var errOutOfStep = errors.New("the ranks are out of step; run the same calls, from the same build, on each")

// end ends the fit with an error that every rank has derived from the same messages, and so need not be sent.
func (g *Group) end(err error) error {
	g.ended = cmp.Or(g.ended, &sharedError{err})
	return g.Err()
}

func (g *Group) broken(err error) error {
	return g.end(fmt.Errorf("rank %d: the communicator failed: %w", g.comm.Rank(), err))
}
