package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	trees = "id,height,girth,kind\nt1,1,5,oak\nt2,2,5,oak\nt3,8,1,\"ash, white\"\nt4,9,1,\"ash, white\"\n"
	// fitTrees tells oaks by their girth.
	fitTrees = "fit KNeighborsClassifier trees.csv --set n_neighbors=1 --target kind --drop id "
)

func expectOutput(t *testing.T, line, want string) {
	t.Helper()
	assert.Equal(t, want, succeed(t, line), line)
}

func TestColumnsAreMatchedByName(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", trees)
	succeed(t, fitTrees+"--out m")
	const want = "oak\n\"ash, white\"\n"
	for content, flags := range map[string]string{
		"height,girth\n1,5\n9,1\n":                                   "",
		"\uFEFFnote; GIRTH ;Height\r\nx;5,0;1,5\r\n\r\ny;1;9,25\r\n": "",
		",girth,height\n0,5,1\n1,1,9\n":                              "",
		"1,5,x\n9,1,y\n":                                             " --header false --drop 2",
		"g,h\n5,1\n1,9\n":                                            " --select h,g",
		"girth,x,height\n5,0,1\n1,0,9\n":                             " --select girth --select height",
	} {
		writeText(t, "new.csv", content)
		expectOutput(t, "predict m new.csv"+flags, want)
	}
	writeRows(t, "new.npy", [][]float32{{1, 5}, {9, 1}})
	expectOutput(t, "predict m new.npy", want)

	writeText(t, "new.csv", "height,girht\n1,5\n")
	refuse(t, exitFailure, "predict m new.csv", `lacks columns that the model was fitted to: girth; is "girht" meant to be "girth"?`)
	refuse(t, exitUsage, "predict m new.csv --select girht,height", `puts "height" in the place of "girth"`)
	refuse(t, exitFailure, "predict m trees.csv --drop girth", "fitted to: girth")
	refuse(t, exitFailure, "predict m new.csv --select height", "is 1, but must be 2")
	refuse(t, exitUsage, "predict m new.npy --out labels.npy", "the classes are text")
	refuse(t, exitUsage, fitTrees+"--result labels.npy", "the classes are text")
}

func TestTextClassesComeBack(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", strings.ReplaceAll(trees, "oak", "=oak"))
	succeed(t, fitTrees+"--out m")
	succeed(t, "predict m trees.csv --keep id,girth --out p.tsv")
	expectText(t, readText(t, "p.tsv"), `id girth predicted_kind t1 5 "'=oak"`)
	expectOutput(t, "predict m trees.csv --keep id", "t1,'=oak\nt2,'=oak\nt3,\"ash, white\"\nt4,\"ash, white\"\n")
	succeed(t, "predict-proba m trees.csv --out p.csv")
	assert.Equal(t, "\"probability_=oak\",\"probability_ash, white\"\n1,0\n1,0\n0,1\n0,1\n", readText(t, "p.csv"))
	expectText(t, succeed(t, "inspect m --json"), `"classes":["=oak","ash, white"]`, `"target_names":["kind"]`)
}

func TestSeveralTargets(t *testing.T) {
	workspace(t)
	writeText(t, "both.csv", "x,double,next\n1,2,2\n2,4,3\n4,8,5\n")
	writeText(t, "x.csv", "x\n1\n2\n4\n")
	writeRows(t, "y.npy", [][]float64{{2, 2}, {4, 3}, {8, 5}})
	for _, input := range []string{"x.csv --target y.npy", "both.csv --target 1 --target 2", "both.csv --target double,next"} {
		expectText(t, succeed(t, "fit LinearRegression --out m "+input), "3 rows x 1 column", "r2 1.0000")
		expectClose(t, numbers(t, succeed(t, "predict m x.csv")), 2, 2, 4, 3, 8, 5)
	}
	succeed(t, "predict m x.csv --out p.csv")
	expectText(t, readText(t, "p.csv"), "predicted_double,predicted_next")
	refuse(t, exitUsage, "score m both.csv --target next,double", "another order")
	refuse(t, exitFailure, "score m both.csv --target next", "the number of targets is 1, but must be 2")
	refuse(t, exitUsage, "fit LassoCV both.csv --target double,next", "takes one")
	refuse(t, exitFailure, "fit LogisticRegression both.csv --target double,next", "classes must be in one")
}

func TestEveryFormatGoesOutAndComesIn(t *testing.T) {
	workspace(t)
	writeText(t, "p.csv", "a,b\n0,0\n0,2\n8,6\n8,8\n")
	succeed(t, "fit MinMaxScaler p.csv --out m")
	for _, out := range []string{"o.csv", "o.tsv", "o.csv.gz", "o.parquet", "o.feather", "o.arrows", "o.npy", "o.dat --format parquet"} {
		succeed(t, "transform m p.csv --out "+out)
		expectOutput(t, "inverse-transform m "+strings.Fields(out)[0], "0,0\n0,2\n8,6\n8,8\n")
	}
	assert.Equal(t, "a,b\n0,0\n0,0.25\n1,0.75\n1,1\n", readText(t, "o.csv"))
	refuse(t, exitUsage, "transform m p.csv --out o.csv --format npy", "is named as csv")
	refuse(t, exitUsage, "transform m p.csv --out o.npy --keep a", "named columns")
	succeed(t, "transform m p.csv --keep a --out o.csv")
	expectText(t, readText(t, "o.csv"), "input_a,a,b")
}

func TestMessagesGiveTheRemedyAsAFlag(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", trees)
	writeText(t, "commas.csv", "1,5\n2,5\n3,25\n")
	writeText(t, "years.csv", "2019,2020,2021\n1.5,2,3\n4,5,6.5\n")
	for line, cause := range map[string]string{
		"fit PCA trees.csv":                 "add --drop id,kind",
		"fit PCA commas.csv":                `set --decimal to ","`,
		"fit PCA years.csv":                 "set --header",
		"fit Ridge trees.csv --target kind": "use one of HistGradientBoostingClassifier, RandomForestClassifier, LogisticRegression",
		"fit PCA points.npy --header true":  "do not apply",
	} {
		refuse(t, exitFailure, line, cause)
	}
	expectText(t, succeed(t, "fit PCA commas.csv --decimal ,"), "3 rows x 1 column")
	expectText(t, succeed(t, "fit PCA years.csv --header true --drop 2020"), "columns 2019, 2021")
	for line, cause := range map[string]string{
		"predcit":                              `did you mean "predict"?`,
		"kmeans points.npy":                    "'gpuaccel fit KMeans'",
		"fit hdbcsan points.npy":               `did you mean "HDBSCAN"?`,
		fitPoints + "--slect 0":                "did you mean --select?",
		fitPoints + "-o m":                     "did you mean --out?",
		fitPoints + "--n-clusters 2":           "did you mean --set n_clusters=VALUE?",
		fitPoints + "--keep 0":                 "are for --result",
		"fit PCA trees.csv --drop hight":       `did you mean "height"?`,
		"fit PCA trees.csv --select id,id":     "twice",
		"fit PCA trees.csv --skip-lines -1":    "--skip-lines is -1",
		"fit Ridge trees.csv":                  "needs --target",
		"fit Ridge trees.csv --target hight":   `did you mean "height"?`,
		fitTrees + "--select height,kind":      "cannot serve both --target and --select",
		"fit PCA trees.csv --delimiter commas": "one character",
	} {
		refuse(t, exitUsage, line, cause)
	}
}
