package ranks

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// How the sender of a message stands.
const (
	sound uint32 = iota
	overflowed
	restarted
	failed
)

const headerBytes = 8

func (g *Group) fail(err error) { _, _ = g.send(failed, "", encodeFailure(err), err) }

// exchange returns every rank's payload, given the outcome of this rank's own work. An algorithm may
// recover from valid.ErrOverflow, so all ranks get that. Any other error is first the back end's to deal with.
func (g *Group) exchange(step string, payload []byte, own error) ([][]byte, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	switch err := g.ctx.Err(); {
	case err != nil:
		g.fail(err)
		return nil, g.Err()
	case own == nil:
		return g.send(sound, step, payload, nil)
	case errors.Is(own, valid.ErrOverflow):
		return g.send(overflowed, step, nil, nil)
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
	worst, astray := sound, false
	for rank, m := range messages {
		if len(m) < headerBytes {
			return nil, g.end(errAstray)
		}
		theirs := binary.LittleEndian.Uint32(m)
		payloads[rank], worst, astray = m[headerBytes:], max(worst, theirs), astray || binary.LittleEndian.Uint32(m[4:]) != tag
		if theirs == failed {
			failures[rank] = decodeFailure(payloads[rank])
		}
	}
	switch {
	case worst == failed:
		failures[g.comm.Rank()] = failure
		return nil, g.end(chiefFailure(failures))
	case worst == restarted:
		g.restarting = true
		return nil, errRestart
	case astray || worst > failed:
		return nil, g.end(errAstray)
	case worst == overflowed:
		return nil, valid.ErrOverflow
	default:
		return payloads, nil
	}
}

var errAstray = errors.New("the ranks are out of step; run the same calls, from the same build, on each")

// end is for an error that every rank has reached from the same messages.
func (g *Group) end(err error) error {
	g.ended = cmp.Or(g.ended, &sharedError{err})
	return g.Err()
}

func (g *Group) broken(err error) error {
	return g.end(fmt.Errorf("rank %d: the communicator failed: %w", g.comm.Rank(), err))
}
