package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/wording"
	"github.com/gpuaccel/gpuaccel/plot"
)

const leafNamesFlag = "--leaf-names"

type dendrogramFlags struct {
	flags     *pflag.FlagSet
	picture   plot.Dendrogram
	out       string
	names     []string
	clusters  int
	threshold float64
	input     *inputFlags
}

func dendrogramCommand() command {
	return command{
		name: "dendrogram", arguments: []string{"MODEL"}, optional: "DATA", purpose: "Draw the tree of an AgglomerativeClustering",
		details: `The clusters have colours. Of a large tree it draws the last merges, and a wedge for each branch below them.
DATA is only for --leaf-names: the file that MODEL was fitted on, or another with the same rows.`,
		examples: []string{
			"gpuaccel dendrogram tree.model --out tree.png",
			"gpuaccel dendrogram tree.model cities.csv --leaf-names city --n-clusters 5 --out tree.svg",
		},
		define: func(flags *pflag.FlagSet) action {
			d := &dendrogramFlags{flags: flags}
			definePicture(flags, &d.out, &d.picture.Title, &d.picture.Width, &d.picture.Height)
			flags.StringArrayVar(&d.names, "leaf-names", nil, "label the rows by a `COLUMN` of DATA")
			flags.IntVar(&d.picture.MaxLeaves, "max-leaves", 0, "draw up to `N` rows and wedges; by default, as many as can be labelled")
			flags.IntVar(&d.clusters, "n-clusters", 0, "colour `N` clusters, in place of the model's own")
			flags.Float64Var(&d.threshold, "distance-threshold", 0, "colour the clusters that merges below this `DISTANCE` make")
			d.input = defineInput(flags)
			return d.run
		},
	}
}

func (d *dendrogramFlags) run(ctx context.Context, args []string, _, stderr io.Writer) error {
	inputs := []namedPath{{"MODEL", args[0]}}
	if len(args) > 1 {
		inputs = append(inputs, namedPath{"DATA", args[1]})
	}
	switch {
	case (len(args) > 1) != (d.names != nil):
		return usagef("DATA and %s go together: give both, or neither", leafNamesFlag)
	case d.flags.Changed("n-clusters") && d.flags.Changed("distance-threshold"):
		return usagef("give --n-clusters or --distance-threshold, but not both")
	}
	if err := checkPicture(d.out, inputs); err != nil {
		return err
	}
	tree, err := d.load(args[0])
	if err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	if d.names != nil {
		if d.picture.LeafNames, err = d.readNames(ctx, args[1], status); err != nil {
			return err
		}
		if rows := len(d.picture.LeafNames); rows != tree.NLeaves() {
			return fmt.Errorf("%s has %s, but %s was fitted on %d", args[1], wording.Count(rows, "row"), args[0], tree.NLeaves())
		}
	}
	status.show("drawing", 0, 0)
	return inFlagNames(d.picture.Save(ctx, d.out, tree.LinkageMatrix(), tree.Labels()))
}

// load returns the last step of a model, cut as the flags say.
func (d *dendrogramFlags) load(path string) (*cluster.AgglomerativeClusteringModel, error) {
	m, err := loadModel(path)
	if err != nil {
		return nil, err
	}
	tree, ok := m.last().model.(*cluster.AgglomerativeClusteringModel)
	flag := "--n-clusters"
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is a %s, and only an AgglomerativeClustering has a dendrogram", path, m.name())
	case d.flags.Changed("n-clusters"):
		tree, err = tree.Cut(d.clusters)
	case d.flags.Changed("distance-threshold"):
		flag = "--distance-threshold"
		tree, err = tree.CutAt(d.threshold)
	}
	if bad, ok := errors.AsType[*data.SettingError](err); ok {
		return nil, usageError{&data.SettingError{Field: flag, Value: bad.Value, Want: bad.Want}}
	}
	return tree, err
}

// readNames returns the cells of the column that names the rows, as they were typed.
func (d *dendrogramFlags) readNames(ctx context.Context, path string, status *status) ([]string, error) {
	in, err := d.input.open(ctx, path, status, needs{sources: d.names})
	if err != nil {
		return nil, err
	}
	positions, err := in.find(leafNamesFlag, d.names)
	if err != nil {
		return nil, err
	}
	if len(positions) > 1 {
		return nil, usagef("%s takes one column", leafNamesFlag)
	}
	kept, err := in.keep(d.names)
	if err != nil {
		return nil, err
	}
	cells, names := kept[0].AsText(), make([]string, in.rows)
	for row := range names {
		names[row] = string(cells.AppendCell(nil, row, 0))
	}
	return names, nil
}
