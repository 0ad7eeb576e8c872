package cli

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/text"
)

type termsFlags struct {
	labels, assignments []string
	top, typical        int
	out                 *outputFlags
	input               *inputFlags
}

func termsCommand() command {
	return command{
		name: "terms", arguments: []string{"DATA"}, purpose: "List the most distinctive terms of each cluster or class of documents",
		details: dataHelp + `
The documents are the column that --select or --text lists, or the only one of text. They are grouped by --labels, or else
by the column "cluster". Terms are ranked by class-based TF-IDF, without English stop words unless --set says otherwise.`,
		examples: []string{
			"gpuaccel terms map.csv",
			"gpuaccel terms reviews.csv --select text --labels labels.npy --top 5 --set ngram_range=[1,2] --out names.csv",
		},
		define: func(flags *pflag.FlagSet) action {
			t := new(termsFlags)
			flags.StringArrayVar(&t.labels, "labels", nil, "each row's cluster or class, from a `COLUMN|FILE`")
			flags.IntVar(&t.top, "top", shownTerms, "give each cluster up to `N` terms")
			flags.IntVar(&t.typical, "typical", 0, "also give each cluster's `N` most typical documents")
			flags.StringArrayVar(&t.assignments, "set", nil, "a parameter of CountVectorizer, as `name=value`; repeatable")
			t.out = defineOutput(flags, "out", "save a row for each cluster to a `FILE`")
			t.input = defineInput(flags).droppingMissing(flags, "label")
			return t.run
		},
	}
}

func (t *termsFlags) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	counter, err := t.prepare(args[0])
	if err != nil {
		return err
	}
	status := newStatus(stderr)
	defer status.close()
	in, err := t.input.open(ctx, args[0], status, needs{byRow: true, sources: t.labels, kept: []string{clusterColumn}})
	if err != nil {
		return err
	}
	documents, y, err := t.read(ctx, in)
	if err != nil {
		return err
	}
	status.show("counting", 0, 0)
	clusters, err := nameClusters(ctx, counter, documents, y.partialLabels(), t.top, t.typical)
	if err != nil {
		return err
	}
	if status.close(); t.out.path == "" {
		_, err = io.WriteString(stdout, clusterLines(clusters, y.classes.Names))
		return err
	}
	return t.out.write(ctx, stdout, nil, clusterTable(clusters, y.classes.Names))
}

// prepare makes every check that does not need the data.
func (t *termsFlags) prepare(path string) (none text.CountVectorizer, _ error) {
	given, err := readParams("", t.assignments)
	if err != nil {
		return none, err
	}
	p, err := newPlan("CountVectorizer", given)
	if err == nil {
		err = t.out.check(append(asFiles("--labels", t.labels), namedPath{"DATA", path}))
	}
	switch _, choseStopWords := given["stop_words"]; {
	case err != nil:
		return none, err
	case t.top < 1:
		return none, usagef("--top is %d, but must be at least 1", t.top)
	case t.typical < 0:
		return none, usagef("--typical is %d, but must be at least 0", t.typical)
	case t.out.path != "" && t.out.isArray():
		return none, usagef("terms are text; let --out end in .csv or .parquet")
	case choseStopWords:
		return *p[0].spec.Settings.(*text.CountVectorizer), nil
	default:
		return p.counter(), nil
	}
}

func (t *termsFlags) read(ctx context.Context, in *input) (documents features, y targets, err error) {
	if t.labels == nil {
		if t.labels = []string{clusterColumn}; !slices.Contains(in.names, clusterColumn) {
			return documents, y, usagef("%s has no column %q; give --labels", in.set.Path(), clusterColumn)
		}
	}
	labels, err := in.source(ctx, "--labels", t.labels)
	if err == nil {
		err = in.dropMissing(&labels)
	}
	if err == nil {
		y, err = in.classes("--labels", labels)
	}
	if err != nil {
		return documents, y, err
	}
	position, err := in.documentColumn()
	if err == nil {
		documents, err = in.documents(position)
	}
	return documents, y, err
}

// documentColumn finds the documents among the columns that have no other role.
func (in *input) documentColumn() (int, error) {
	positions, err := in.chosen()
	switch {
	case err != nil || in.flags.selected != nil:
	case in.flags.cells.text != nil:
		positions, err = in.find("--text", in.flags.cells.text)
	default:
		positions = slices.DeleteFunc(positions, func(j int) bool { return in.set.All()[j].Kind != column.Text || in.names[j] == nameColumn })
	}
	switch {
	case err != nil:
		return 0, err
	case len(positions) == 0:
		return 0, usagef("%s has no documents; give their file as DATA, and this one as --labels", in.set.Path())
	case len(positions) > 1:
		return 0, usagef("the documents must be one column, and there are %s; choose it with --select", listed(column.Names(in.columns(positions))))
	default:
		return positions[0], nil
	}
}

// clusterTable has a row for each cluster. classes is the text of the labels, or nil.
func clusterTable(clusters []namedCluster, classes []string) result {
	var labels, sizes, order []int
	var terms []string
	for i, c := range clusters {
		labels, sizes, order, terms = append(labels, c.label), append(sizes, c.rows), append(order, i), append(terms, strings.Join(c.terms, ", "))
	}
	first := integers(clusterColumn, labels)
	if classes != nil {
		first = dataio.LabelColumn(clusterColumn, dataio.Labels{Values: order, Names: classNames(labels, classes)})
	}
	columns := []dataio.Column{first, integers("rows", sizes), dataio.LabelColumn("terms", dataio.Labels{Values: order, Names: terms})}
	for rank := 0; slices.ContainsFunc(clusters, func(c namedCluster) bool { return rank < len(c.typical) }); rank++ {
		documents := make([]string, len(clusters))
		for i, c := range clusters {
			if rank < len(c.typical) {
				documents[i] = c.typical[rank]
			}
		}
		columns = append(columns, dataio.LabelColumn("typical_"+strconv.Itoa(rank), dataio.Labels{Values: order, Names: documents}))
	}
	return result{main: columns}
}
