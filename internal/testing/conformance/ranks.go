package conformance

import (
	"errors"
	"reflect"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

func (s *suite) communicatorIsNotIgnored() {
	const cut = 10
	rows, world := count(len(s.train.ids)), testranks.New(s.T, 2)
	shards, models := []sample{s.train.pick(rows[:cut]...), s.train.pick(rows[cut:]...)}, make([]reflect.Value, 2)
	errs := world.Run(func(c data.Communicator) (err error) {
		models[c.Rank()], err = s.tryFit(shards[c.Rank()], data.WithCommunicator(c))
		return err
	})
	for rank, err := range errs {
		if !s.supports(estimator.Ranks) {
			s.refusedCommunicator(s.Fit, err)
		} else if assert.NoError(s, err, "rank %d", rank) {
			s.agree("across ranks", s.Tolerance, s.ask(models[rank], shards[rank], s.test), s.expected())
		}
	}
	for _, name := range s.queries() {
		if s.model.MethodByName(name).Type().IsVariadic() {
			s.refusedCommunicator(name, errors.Join(testranks.New(s.T, 1).Run(func(c data.Communicator) error {
				_, err := apply(s.ctx, s.model, name, s.test, data.WithCommunicator(c))
				return err
			})...))
		}
	}
}

func (s *suite) refusedCommunicator(method string, err error) {
	s.Helper()
	if s.refused("a communicator", method, err, data.ErrInvalidInput) {
		assert.ErrorContains(s, err, "WithCommunicator")
	}
}
