package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/text"
)

const (
	nameByFlag = "--name-by"
	nameColumn = "cluster_name"

	shownTerms, termsInAName = 8, 4
	shownCharacters          = 120 // of a typical document
)

// namedCluster is a label, its number of rows, its most distinctive terms and its most typical documents.
type namedCluster struct {
	label, rows int
	empty       int // rows that have no terms
	terms       []string
	typical     []string
}

// nameClusters returns the clusters in the order of their labels, with all the noise first.
func nameClusters(ctx context.Context, counter text.CountVectorizer, documents features, labels []int, top, typical int) ([]namedCluster, error) {
	model, counts, err := counter.FitTransform(ctx, documents.x)
	if err != nil {
		return nil, documents.locate(err)
	}
	terms, err := text.ClusterTerms(ctx, counts, model.FeatureNamesOut(), labels, top)
	var typicalRows map[int][]int
	if err == nil && typical > 0 {
		typicalRows, err = text.TypicalDocuments(ctx, counts, labels, typical)
	}
	texts := matrix.SchemaOf(documents.x).Fields[0].Categories
	offsets, _, _, errOffsets := data.ToCSR[float64](ctx, counts)
	if err = cmp.Or(err, errOffsets); err != nil {
		return nil, err
	}
	sizes, empty := map[int]int{}, map[int]int{}
	for row, label := range labels {
		if sizes[max(label, cluster.Noise)]++; offsets[row] == offsets[row+1] {
			empty[label]++
		}
	}
	var clusters []namedCluster
	for _, label := range slices.Sorted(maps.Keys(sizes)) {
		c := namedCluster{label: label, rows: sizes[label], empty: empty[label], terms: terms[label]}
		for _, row := range typicalRows[label] {
			c.typical = append(c.typical, texts[int(documents.x.At(row, 0))])
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

// clusterLines lays clusters out for a person. classes is the text of the labels, or nil.
func clusterLines(clusters []namedCluster, classes []string) string {
	labels, labelWidth, rowsWidth := make([]string, len(clusters)), len(clusterColumn), len("rows")
	for i, c := range clusters {
		if labels[i] = className(c.label, classes); c.label == cluster.Noise {
			labels[i] = "noise"
		}
		labelWidth, rowsWidth = max(labelWidth, len([]rune(labels[i]))), max(rowsWidth, len(strconv.Itoa(c.rows)))
	}
	var lines strings.Builder
	add := func(label string, rows any, terms string) {
		fmt.Fprintln(&lines, strings.TrimRight(fmt.Sprintf("%-*s  %*v  %s", labelWidth, label, rowsWidth, rows, terms), " "))
	}
	add(clusterColumn, "rows", "terms")
	for i, c := range clusters {
		terms := strings.Join(c.terms, ", ")
		if 2*c.empty > c.rows { // such documents tend to cluster together, and a few others would then pass for a topic
			terms = strings.TrimSpace(fmt.Sprintf("%s (%d rows have no terms)", terms, c.empty))
		}
		add(labels[i], c.rows, terms)
		for _, document := range c.typical {
			add("", "", fmt.Sprintf("%.*q", shownCharacters, document))
		}
	}
	return lines.String()
}

// documents returns one column of DATA as a corpus.
func (in *input) documents(position int) (features, error) {
	columns := in.columns([]int{position})
	if kind := columns[0].Kind; kind == column.Vector || kind == column.Other {
		return features{}, usagef("the column %q is not text", in.names[position])
	}
	columns[0].Hint.Kind = schema.Text
	return in.featuresOf(columns, false)
}

// namingDocuments returns the column of --name-by, or none. Like a kept column, it leaves X unless --select lists it.
func (in *input) namingDocuments(values []string) (features, error) {
	positions, err := in.find(nameByFlag, values)
	switch {
	case err != nil || positions == nil:
		return features{}, err
	case len(positions) > 1:
		return features{}, usagef("%s takes one column of documents", nameByFlag)
	case in.roles[positions[0]] == "":
		in.roles[positions[0]] = keepFlag
	}
	return in.documents(positions[0])
}

// counter returns the vectoriser that names clusters. It splits text as the plan's own does, if that has one.
func (p plan) counter() (counter text.CountVectorizer) {
	if p[0].spec.TakesCorpus() {
		from, to := reflect.ValueOf(p[0].spec.Settings).Elem(), reflect.ValueOf(&counter).Elem()
		for field, value := range to.Fields() {
			if own := from.FieldByName(field.Name); field.IsExported() && own.IsValid() {
				value.Set(own)
			}
		}
	}
	if len(counter.StopWords) == 0 && counter.Analyzer != text.Char && counter.Analyzer != text.CharWB {
		counter.StopWords = text.EnglishStopWords()
	}
	return counter
}

// nameTrainingClusters names the clusters that the last step found in x, for the summary, the result and the model. Documents that have no
// terms are no reason to lose a fit.
func (f *fitting) nameTrainingClusters(ctx context.Context, x *data.Matrix) (err error) {
	var labels []int
	if last, ok := f.model.last().model.(interface{ Labels() []int }); ok {
		labels = last.Labels()
	} else if labels, err = f.model.last().model.(estimators.Predictor[[]int]).Predict(ctx, x); err != nil {
		return err
	}
	if f.clusters, err = nameClusters(ctx, f.plan.counter(), f.documents, labels, shownTerms, 0); err != nil {
		if ctx.Err() == nil {
			f.status.warn("the clusters have no names: %v", err)
		}
		return ctx.Err()
	}
	names := classNames(folds.Range(0, f.clusters[len(f.clusters)-1].label+1), nil) // a cluster may have no rows
	for _, c := range f.clusters {
		if c.terms != nil {
			names[c.label] += ": " + strings.Join(c.terms[:min(len(c.terms), termsInAName)], ", ")
		}
	}
	f.result.extras = append(f.result.extras, namesColumn(labels, names))
	return estimator.AddNames(f.model.last().model, schema.Names{Classes: names})
}

// withClusterNames adds to a result the name of each row's cluster, if the model has names.
func (m *model) withClusterNames(labels []int, r result) result {
	if names := estimators.ClusterNames(m.last().model); names != nil {
		r.extras = append(r.extras, namesColumn(labels, names))
	}
	return r
}

func namesColumn(labels []int, names []string) dataio.Column {
	codes, texts := column.Encode(len(labels), func(row int) string {
		if labels[row] == cluster.Noise {
			return "noise"
		}
		return className(labels[row], names)
	})
	values := make([]int, len(codes))
	for row, code := range codes {
		values[row] = int(code)
	}
	return dataio.LabelColumn(nameColumn, dataio.Labels{Values: values, Names: texts})
}

// namesClusters reports whether a fit names clusters by the documents that it is given as X.
func (p plan) namesClusters() bool {
	return p[0].spec.TakesCorpus() && p.last().task == estimator.Clustering
}

// clusterSummary is the end of a fit's summary.
func (f *fitting) clusterSummary() string {
	switch more := len(f.clusters) - mostLines; {
	case f.clusters == nil:
		return ""
	case more > 0:
		return fmt.Sprintf("\n%sand %d more, which --result names\n", clusterLines(f.clusters[:mostLines], nil), more)
	default:
		return "\n" + clusterLines(f.clusters, nil)
	}
}
