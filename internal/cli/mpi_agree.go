package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/mpi"
)

// gatherAll is MPI's all-gather for a Go value. It uses gob which, unlike JSON, keeps names that are not UTF-8.
func gatherAll[T any](world *mpi.World, own T) ([]T, error) {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(own); err != nil {
		return nil, err
	}
	messages, err := world.AllGather(encoded.Bytes())
	all := make([]T, len(messages))
	for rank, message := range messages {
		err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(message)).Decode(&all[rank]))
	}
	return all, err
}

// rankError is an error in a form that can be sent between ranks, with what decides the exit status.
type rankError struct {
	Text               string
	Usage, Interrupted bool
}

// agreeOnError is collective. If any rank has an error, all return the same one: that of the rank atFault, unless
// that is -1, or else of the lowest rank that failed.
func (r rankedFit) agreeOnError(own error, atFault int) error {
	var v rankError
	if own != nil {
		_, misused := errors.AsType[usageError](own)
		v = rankError{own.Error(), misused, errors.Is(own, context.Canceled)}
	}
	all, err := gatherAll(r.world, v)
	if err != nil {
		return cmp.Or(own, err)
	}
	rank := slices.IndexFunc(all, func(v rankError) bool { return v.Text != "" })
	if rank < 0 {
		return nil
	}
	if atFault >= 0 && atFault < len(all) && all[atFault].Text != "" {
		rank = atFault
	}
	v = all[rank]
	if slices.ContainsFunc(all, func(other rankError) bool { return other != v }) && !blamedRank.MatchString(v.Text) {
		v.Text = fmt.Sprintf("rank %d: %s", rank, v.Text)
	}
	switch {
	case v.Interrupted:
		return context.Canceled
	case v.Usage:
		return usagef("%s", v.Text)
	default:
		return errors.New(v.Text)
	}
}
