package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/mpi"
)

const rankMark = "{rank}"

// rankedFit is one rank's part in fit --mpi.
type rankedFit struct {
	*fitFlags
	world  *mpi.World
	status *status
}

func (f *fitFlags) runOnRanks(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	world, err := mpi.Open()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, world.Close()) }()
	// The ranks share a screen, where a line of progress from each would be noise.
	r := rankedFit{f, world, newStatus(stderr)}
	r.status.close()

	p, t, path, err := r.readShard(ctx, args[0], args[1])
	if err = r.agreeOnError(err, -1); err != nil {
		return err
	}
	whole, err := r.joinShards(ctx, p, t, path)
	if err != nil {
		return err
	}
	done, err := r.fit(ctx, p, t)
	if err != nil {
		return err
	}
	if writesTo(f.out, stdout) || writesTo(f.result.path, stdout) {
		stdout = stderr // or the summary would end up inside the file
	}
	saved, err := f.save(ctx, done)
	if err = r.agreeOnError(err, -1); err != nil || world.Rank() != 0 {
		return err
	}
	return r.report(stdout, done, whole, saved)
}

// readShard puts this rank's number into the file names, and reads its rows. It also returns the name of its DATA.
func (r rankedFit) readShard(ctx context.Context, estimator, path string) (p plan, t *training, _ string, err error) {
	if r.result.path != "" && !strings.Contains(r.result.path, rankMark) {
		return nil, nil, "", usagef("with --mpi each rank writes the result of its own rows, so --result needs %s in its name", rankMark)
	}
	names := []*string{&path, &r.params, &r.out, &r.result.path}
	for _, values := range [][]string{r.target, r.weights, r.assignments} {
		for i := range values {
			names = append(names, &values[i])
		}
	}
	for _, name := range names {
		*name = strings.ReplaceAll(*name, rankMark, strconv.Itoa(r.world.Rank()))
	}
	if r.world.Rank() != 0 {
		r.out = ""
	}
	if p, err = r.prepare(estimator, path); err != nil {
		return nil, nil, "", err
	}
	t, err = r.read(ctx, p, path, r.status)
	if hasNoRows(path, err) {
		r.status.warn("%s has no rows, so rank %d adds none and writes no result", path, r.world.Rank())
		none := features{x: new(data.Matrix)}
		t, err = &training{features: none, status: r.status}, nil
	}
	return p, t, path, err
}

// hasNoRows tells from the error of reading DATA whether it is an empty table. A file with no bytes at all is more
// likely a failed write.
func hasNoRows(path string, err error) bool {
	if _, empty := errors.AsType[emptyData](err); !empty {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

var blamedRank = regexp.MustCompile(`rank (\d+): `)

func (r rankedFit) fit(ctx context.Context, p plan, t *training) (*fitting, error) {
	// Every rank hears of a bad value, but only the one that has it can say where it is in its file.
	atFault := -1
	for i, s := range p {
		p[i].verbose = s.verbose && r.world.Rank() == 0
		p[i].fit = func(ctx context.Context, x mat.Matrix, y targets, opts []data.FitOption) (estimator.Model, *data.Matrix, error) {
			m, crossFitted, err := s.fit(ctx, x, y, opts)
			if errors.Is(err, ranks.ErrRefused) {
				return m, crossFitted, reworded{err, s.name + " cannot be fitted across ranks; leave out --mpi"}
			}
			if match := blamedRank.FindStringSubmatch(fmt.Sprint(err)); match != nil {
				atFault, _ = strconv.Atoi(match[1])
			}
			return m, crossFitted, err
		}
	}
	r.backend.shareMachine(r.world.LocalRank(), r.world.LocalSize())
	t.options = append(t.options, data.WithCommunicator(r.world))
	// If this rank fails between two steps, ranks.Fit tells the others, which may be waiting inside the next step.
	done, err := ranks.Fit(ctx, "gpuaccel fit "+p.name(), nil, data.FitOptions{Communicator: r.world}, func(*ranks.Group) (*fitting, error) {
		return p.fit(r.backend.context(ctx), t)
	})
	return done, r.agreeOnError(err, atFault)
}

func (r rankedFit) report(stdout io.Writer, done *fitting, whole shard, saved []field) error {
	for _, fields := range done.reports {
		for i, f := range fields {
			if text, ok := f.value.(string); ok && r.world.Size() > 1 {
				fields[i].value = strings.Replace(text, "the training rows", "the rows of rank 0", 1)
			}
		}
	}
	if r.result.path != "" && r.world.Size() > 1 {
		saved = []field{saved[0], {"result", "a file for each rank, such as " + r.result.path}}
	}
	return done.report(stdout, whole.Rows, whole.Cols, slices.Concat([]field{{"ranks", r.world.Size()}}, saved))
}
