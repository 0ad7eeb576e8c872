package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/plot"
)

type plotFlags struct {
	scatter plot.Scatter
	labels  []string
	out     string
	input   *inputFlags
}

func plotCommand() command {
	return command{
		name: "plot", arguments: []string{"DATA"}, purpose: "Draw a map of two columns, coloured by label",
		details: dataHelp + `
The points are the two columns that --select lists, or the only two, or the map that 'gpuaccel fit --result'
saved. They are coloured by --labels, or else by the column "cluster" if there is one.`,
		examples: []string{
			"gpuaccel plot map.csv --out map.png",
			"gpuaccel plot flowers.csv --select length,width --labels species --title Flowers --out flowers.svg",
			"gpuaccel plot embedding.npy --labels labels.npy --out map.png",
		},
		define: func(flags *pflag.FlagSet) action {
			p := new(plotFlags)
			definePicture(flags, &p.out, &p.scatter.Title, &p.scatter.Width, &p.scatter.Height)
			flags.StringArrayVar(&p.labels, "labels", nil, "colour by the classes or clusters in a `COLUMN|FILE`")
			flags.BoolVar(&p.scatter.KeepOutliers, "keep-outliers", false, "fit the axes to every point, however far")
			p.input = defineInput(flags).droppingMissing(flags, "label or coordinate")
			return p.run
		},
	}
}

// definePicture declares the flags that every picture has.
func definePicture(flags *pflag.FlagSet, out, title *string, width, height *int) {
	flags.StringVar(out, "out", "", "save the picture to a .png or .svg `FILE`; required")
	flags.StringVar(title, "title", "", "the `TEXT` above the picture")
	flags.IntVar(width, "width", 0, "the width in `PIXELS`; with no height either, 1600 by 1200")
	flags.IntVar(height, "height", 0, "the height in `PIXELS`")
}

// checkPicture checks the value of --out.
func checkPicture(out string, inputs []namedPath) error {
	if out == "" {
		return usagef("--out is missing; give a file that ends in .png or .svg")
	}
	if _, err := plot.FormatOf(out); err != nil {
		return usagef("--out: %w", err)
	}
	return checkOutputs(inputs, namedPath{"--out", out})
}

func (p *plotFlags) run(ctx context.Context, args []string, _, stderr io.Writer) error {
	if err := checkPicture(p.out, append(asFiles("--labels", p.labels), namedPath{"DATA", args[0]})); err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	in, err := p.input.open(ctx, args[0], status, needs{sources: p.labels, kept: []string{clusterColumn}})
	if err != nil {
		return err
	}
	points, y, err := p.read(ctx, in)
	if err != nil {
		return err
	}
	if names := ownNames(points.table); len(names) == 2 {
		p.scatter.XLabel, p.scatter.YLabel = names[0], names[1]
	}
	p.scatter.Names = y.classes.Names
	status.show("drawing", 0, 0)
	return points.locate(inFlagNames(p.scatter.Save(ctx, p.out, points.x, y.classes.Values)))
}

// read returns the points and their labels.
func (p *plotFlags) read(ctx context.Context, in *input) (points features, y targets, err error) {
	if p.labels == nil && slices.Contains(in.names, clusterColumn) && !in.mentions(clusterColumn) {
		p.labels = []string{clusterColumn}
	}
	var labels *dataio.Table
	if p.labels != nil {
		labels, err = in.source(ctx, "--labels", p.labels)
	}
	if labels != nil && p.input.cells.missing == nil && !p.input.dropMissing { // NA can have a colour like any other label
		labels, err = labels.WithCells(dataio.CellOptions{Missing: []string{}})
	}
	if err != nil {
		return points, y, err
	}
	coordinates, err := in.coordinates()
	if err == nil {
		err = in.dropMissing(&labels, &coordinates)
	}
	if err == nil && labels != nil {
		y, err = in.classes("--labels", labels)
	}
	if err != nil {
		return points, y, err
	}
	points = features{table: coordinates, in: in}
	points.x, err = in.numbers(column.Of(coordinates))
	return points, y, err
}

// mentions reports whether --select or --drop lists a column.
func (in *input) mentions(name string) bool {
	positions, _ := in.find("", slices.Concat(in.flags.selected, in.flags.dropped)) // a mistake is reported later
	return slices.Contains(positions, slices.Index(in.names, name))
}

// coordinates finds the two coordinates of each row.
func (in *input) coordinates() (*dataio.Table, error) {
	positions, err := in.chosen()
	if err != nil {
		return nil, err
	}
	all := in.set.All()
	if in.flags.selected == nil {
		positions = slices.DeleteFunc(positions, func(j int) bool { return all[j].Kind == column.Text || all[j].Kind == column.Other })
		if pairs := in.coordinatePairs(positions); len(pairs) == 1 {
			positions = pairs[0]
		}
	}
	table := in.table(positions)
	switch cols := widthOf(in.columns(positions)); cols {
	case 0:
		return nil, fmt.Errorf("%s has no other column of numbers to draw\nA fit's --result has a map if UMAP comes before the clusterer, as in PCA,UMAP,HDBSCAN", in.set.Path())
	case 2:
		return table, nil
	default:
		return nil, fmt.Errorf("a plot takes 2 columns, and %s gives %d (%s)\nChoose two with --select, or make a map first: gpuaccel fit UMAP %[1]s --result map.csv",
			in.set.Path(), cols, listed(table.Names()))
	}
}

// coordinatePairs returns the positions of each candidate for the points: a vector column of width 2, or two
// columns name_0 and name_1, as CSV spells such a vector.
func (in *input) coordinatePairs(positions []int) (pairs [][]int) {
	for _, j := range positions {
		stem, isFirst := strings.CutSuffix(in.names[j], "_0")
		if c := in.set.All()[j]; c.Kind == column.Vector && c.Width == 2 {
			pairs = append(pairs, []int{j})
		} else if isFirst && slices.Contains(positions, j+1) && in.names[j+1] == stem+"_1" && !slices.Contains(in.names, stem+"_2") {
			pairs = append(pairs, []int{j, j + 1})
		}
	}
	return pairs
}
