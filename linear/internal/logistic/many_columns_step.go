package logistic

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// step backtracks by quadratic interpolation to the Armijo condition. It returns the share of a whole step that it took, or zero.
func (s *spaceSearch) step(decrement float64) (length float64, err error) {
	slope := -2 * decrement * s.at.Value
	length = min(1, s.maxDecrease/2/decrement)
	for tries := 0; length > 0 && tries < 40 && (tries == 0 || length*decrement >= negligible); tries++ {
		s.space.Combine(s.trial.x, []float64{1, -length}, s.at.x, s.direction)
		if err = s.evaluate(&s.trial); errors.Is(err, valid.ErrOverflow) {
			length /= 1000
			continue
		}
		accepted := false
		if err == nil {
			accepted, err = s.accepts(length, slope)
		}
		if err != nil {
			return 0, err
		}
		if accepted {
			return length, s.move(length, slope, tries == 0)
		}
		length *= min(max(length*slope/2/(length*slope-(s.trial.Value-s.at.Value)), 0.1), 0.5)
	}
	return 0, nil
}

func (s *spaceSearch) accepts(length, slope float64) (bool, error) {
	rise, noise := s.trial.Value-s.at.Value, doubleNoise
	if s.precision != ops.Double {
		noise = singleNoise
	}
	if decreased := rise <= 1e-4*length*slope; decreased || rise > noise*s.at.Value {
		return decreased, nil
	}
	// Where the decrease is lost in round-off, the derivative still shows whether the step overshot.
	dots, err := s.space.Dots(s.direction, s.trial.gradient)
	return err == nil && dots[0] > 0.8*slope, err
}

// move ends a step, and adapts maxDecrease to how it went.
func (s *spaceSearch) move(length, slope float64, firstTry bool) error {
	product, err := s.add(-length, s.direction, s.at.gradient, s.trial.gradient, s.trial.hessian)
	if remaining := 1 + product/(length*slope); !firstTry {
		s.maxDecrease = max(s.maxDecrease/2, 0.3)
	} else if length < 1 && remaining > 0.5 {
		s.maxDecrease *= 1.25
	}
	s.at, s.trial = s.trial, s.at
	return err
}
