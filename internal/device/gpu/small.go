package gpu

import "github.com/gpuaccel/gpuaccel/internal/sys/parallel"

// smallCopies is the pinned buffer of a session's small transfers. An upload is packed into it after the earlier ones and queued,
// with no wait: the stream runs later kernels after it anyway. The buffer goes back once the stream has been seen to finish.
type smallCopies struct {
	stage         []byte // nil while no copy is queued
	used, uploads int
}

// maxQueuedUploads keeps a loop that only uploads and launches from running so far ahead of the device that cancelling it is slow.
const maxQueuedUploads = 16

// copySmall runs a transfer of at most stageBytes on the session's stream. It waits only for a download.
func (s *Session) copySmall(whole piece) {
	const alignment = 256
	c := &s.small
	if !whole.download && (c.used+whole.size > stageBytes || c.uploads == maxQueuedUploads) && s.Wait() != nil {
		return
	}
	if c.stage == nil {
		var err error
		if c.stage, err = takeStage(s.Device()); err != nil {
			s.fail(err)
			return
		}
	}
	if !whole.download {
		s.fail(whole.queue(s.stream, c.stage[c.used:], s.trace))
		c.used, c.uploads = c.used+parallel.RoundUp(whole.size, alignment), c.uploads+1
		return
	}
	// The stream runs its copies in order, so this one may overwrite what the uploads were copied from.
	s.fail(whole.queue(s.stream, c.stage, s.trace))
	s.fail(s.stream.Synchronize())
	whole.arrive(c.stage)
	s.releaseStage()
}

// releaseStage must follow a wait for the stream.
func (s *Session) releaseStage() {
	if s.small.stage != nil {
		returnStage(s.Device(), s.small.stage)
	}
	s.small = smallCopies{}
}
