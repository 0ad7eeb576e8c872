package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/atomicfile"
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

// shard is what a rank has read, or all of them together.
type shard struct {
	Host, Path, Resolved string
	Rows, Cols           int
	Names                modelfile.Names // with classes that are numbers written out
	TextClasses          bool
}

// joinShards is collective. It makes the names of columns and classes the same on every rank, or gives them all
// the same error.
func (r rankedFit) joinShards(p plan, t *training, path string) (whole shard, err error) {
	own := shard{Path: path, Resolved: atomicfile.Resolve(path), Names: t.names, TextClasses: t.names.Classes != nil}
	own.Host, _ = os.Hostname()
	own.Rows, own.Cols = t.x.Dims()
	own.Names.Classes = t.y.classes.Recode(nil).Names
	all, err := gatherAll(r.world, own)
	if err != nil {
		return whole, err
	}
	if err := r.checkDistinct(all); err != nil {
		return whole, err
	}
	for _, s := range all {
		whole.Rows, whole.Cols, whole.TextClasses = whole.Rows+s.Rows, max(whole.Cols, s.Cols), whole.TextClasses || s.TextClasses
		whole.Names.Classes = append(whole.Names.Classes, s.Names.Classes...)
	}
	var errTargets error
	t.names.Columns, err = commonNames(all, "columns", func(s shard) []string { return s.Names.Columns })
	t.names.Targets, errTargets = commonNames(all, "targets", func(s shard) []string { return s.Names.Targets })
	if err = cmp.Or(err, errTargets); whole.TextClasses {
		t.y.classes = t.y.classes.Recode(slices.Compact(slices.Sorted(slices.Values(whole.Names.Classes))))
		t.names.Classes = t.y.classes.Names
	}
	if p.last().task == estimator.Classification {
		err = cmp.Or(err, r.result.checkText(t.names.Classes))
	}
	return whole, r.agreeOnError(err, -1)
}

// checkDistinct keeps one file's rows from counting several times.
func (r rankedFit) checkDistinct(all []shard) error {
	readers, paths := map[[2]string]int{}, map[string]bool{}
	for rank, s := range all {
		file := [2]string{s.Host, cmp.Or(s.Resolved, s.Path)}
		if other, seen := readers[file]; seen && s.Rows > 0 {
			return usagef("ranks %d and %d both read %s; give each its own rows, with %s in the name of DATA", other, rank, s.Path, rankMark)
		}
		readers[file], paths[s.Path] = rank, true
	}
	if len(paths) == 1 && len(all) > 1 && r.world.Rank() == 0 {
		r.status.warn("every rank reads %s; unless each has its own, its rows count %d times", all[0].Path, len(all))
	}
	return nil
}

// commonNames returns the names that the shards share, where they have any.
func commonNames(all []shard, what string, namesIn func(shard) []string) (names []string, err error) {
	alike := func(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }
	var first shard
	for _, s := range all {
		switch own := namesIn(s); {
		case names == nil:
			first, names = s, own
		case own != nil && !slices.EqualFunc(own, names, alike):
			return nil, fmt.Errorf("the ranks' %s differ: %s has %s, and %s has %s; list them, in one order, with %s",
				what, first.Path, listed(names), s.Path, listed(own), map[string]string{"columns": "--select", "targets": "--target"}[what])
		}
	}
	return names, nil
}
