package ranks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/memres"
)

// sharedError is an error that every rank already has.
type sharedError struct{ error }

func (e *sharedError) Unwrap() error { return e.error }

// sentinels are the errors that errors.Is still matches on the other ranks. Their order is part of the protocol.
var sentinels = []error{
	data.ErrInvalidInput, data.ErrEmpty, data.ErrClosed, data.ErrNoGPU, valid.ErrOverflow, ErrRefused,
	context.Canceled, context.DeadlineExceeded, memres.ErrOutOfMemory,
}

// failure is an error serialised for the other ranks.
type failure struct {
	Text      string
	Sentinels []int

	Value     *data.ValueError // with its number in ValueBits, since JSON has no NaN
	ValueBits uint64
	Shape     *data.ShapeError
	Setting   *data.SettingError
	Reason    accel.Reason
	Detail    string
}

func encodeFailure(err error) []byte {
	f := failure{Text: err.Error()}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinels = append(f.Sentinels, i)
		}
	}
	if v, ok := errors.AsType[*data.ValueError](err); ok {
		f.Value, f.ValueBits = &data.ValueError{Input: v.Input, Row: v.Row, Col: v.Col}, math.Float64bits(v.Value)
	}
	if s, ok := errors.AsType[*data.SettingError](err); ok {
		f.Setting = &data.SettingError{Field: s.Field, Value: fmt.Sprint(s.Value), Want: s.Want}
	}
	if u, ok := errors.AsType[*accel.UnavailableError](err); ok {
		f.Reason, f.Detail = u.Reason, fmt.Sprint(u.Err)
	}
	f.Shape, _ = errors.AsType[*data.ShapeError](err)
	encoded, _ := json.Marshal(f) // it holds only strings and integers
	return encoded
}

func decodeFailure(encoded []byte) error {
	f := new(failure)
	if json.Unmarshal(encoded, f) != nil {
		return errOutOfStep
	}
	if f.Value != nil {
		f.Value.Value = math.Float64frombits(f.ValueBits)
	}
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() (causes []error) {
	for i, sentinel := range sentinels {
		if slices.Contains(f.Sentinels, i) {
			causes = append(causes, sentinel)
		}
	}
	if f.Value != nil {
		causes = append(causes, f.Value)
	}
	if f.Shape != nil {
		causes = append(causes, f.Shape)
	}
	if f.Setting != nil {
		causes = append(causes, f.Setting)
	}
	if f.Reason != "" {
		causes = append(causes, &accel.UnavailableError{Reason: f.Reason, Err: errors.New(f.Detail)})
	}
	return causes
}

// RootCause returns the position of the root cause among the errors of several ranks or devices, or -1 if all are nil.
// It is the first, but overflow comes last, since it may be only the effect of a bad value elsewhere.
func RootCause(errs []error) int {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, valid.ErrOverflow) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(errs, func(err error) bool { return err != nil })
}

func rootFailure(byRank []error) error {
	rank := RootCause(byRank)
	return fmt.Errorf("rank %d: %w", rank, byRank[rank])
}
