package margin

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// passes is a search's access to the back end, which only the goroutine of the fit may call.
type passes interface {
	// evaluate returns a margin's loss at the vector that fill writes, and leaves the gradient there.
	evaluate(m ops.Margin, vector []float64, fill func()) (float64, error)
	// alone runs any other work with the back end.
	alone(work func() error) error
}

// direct is the passes of a search that runs on the goroutine of the fit.
type direct struct{ loss ops.MarginLoss }

func (d direct) evaluate(m ops.Margin, vector []float64, fill func()) (float64, error) {
	fill()
	values, err := d.loss.At([]ops.Margin{m}, [][]float64{vector})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

func (direct) alone(work func() error) error { return work() }

// member is the passes of a search that has a goroutine of its own. It waits with either work or a vector.
type member struct {
	direct
	waits   chan bool // false once the search has ended
	resumes chan error

	work   func() error
	margin ops.Margin
	vector []float64
	value  float64
	err    error // of the search
}

func (m *member) alone(work func() error) error {
	m.work = work
	m.waits <- true
	return <-m.resumes
}

func (m *member) evaluate(margin ops.Margin, vector []float64, fill func()) (value float64, err error) {
	fill()
	m.margin, m.vector = margin, vector
	if err = m.alone(nil); !errors.Is(err, valid.ErrOverflow) {
		return m.value, err
	}
	err = m.alone(func() (err error) { // since it may have been another search that overflowed
		value, err = m.direct.evaluate(margin, vector, fill)
		return err
	})
	return value, err
}

// inLockstep runs searches side by side. Whenever all that remain are waiting for their loss, one pass over the rows gives it to them.
// The order of the back end's calls does not depend on timing, so results repeat and ranks stay in step.
func inLockstep(loss ops.MarginLoss, count int, search func(i int, by passes) error) (failure error) {
	if count == 1 {
		return search(0, direct{loss})
	}
	members := make([]*member, count)
	for i := range members {
		m := &member{direct: direct{loss}, waits: make(chan bool, 1), resumes: make(chan error, 1)}
		members[i] = m
		go func() {
			m.err = hostmemory.Catch(func() error { return search(i, m) })
			m.waits <- false
		}()
	}
	// Once a search has failed, the others are given its error at their next call.
	serve := func(work func() error) error {
		if failure != nil {
			return failure
		}
		return hostmemory.Catch(work)
	}
	for len(members) > 0 {
		var batch []*member
		for running := members; len(running) > 0; {
			var resumed []*member
			for _, m := range running {
				switch {
				case !<-m.waits:
					if failure == nil {
						failure = m.err
					}
				case m.work == nil:
					batch = append(batch, m)
				default:
					m.resumes <- serve(m.work)
					resumed = append(resumed, m)
				}
			}
			running = resumed
		}
		if members = batch; len(batch) > 0 {
			err := serve(func() error { return evaluateAll(loss, batch) })
			for _, m := range batch {
				m.resumes <- err
			}
		}
	}
	return failure
}

func evaluateAll(loss ops.MarginLoss, batch []*member) error {
	margins, vectors := make([]ops.Margin, len(batch)), make([][]float64, len(batch))
	for i, m := range batch {
		margins[i], vectors[i] = m.margin, m.vector
	}
	values, err := loss.At(margins, vectors)
	for i, value := range values {
		batch[i].value = value
	}
	return err
}
