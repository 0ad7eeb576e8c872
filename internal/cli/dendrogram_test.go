package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDendrogram(t *testing.T) {
	workspace(t)
	writeText(t, "line.csv", "id,x\n007,0\n+1,30\n,10\nNA,1\n1e3,12\n")
	writeText(t, "short.csv", "id\na\n")
	const fit = "fit StandardScaler,AgglomerativeClustering line.csv --keep id --backend cpu "
	summary := succeed(t, fit+"--set n_clusters=null --set distance_threshold=0.5 --out m --result r.csv")
	expectText(t, summary, "clusters 3")
	assert.NotContains(t, summary, "noise")
	expectText(t, readText(t, "r.csv"), "id,cluster 007,2 +1,1 ,0 NA,2 1e3,0")

	succeed(t, "dendrogram m line.csv --leaf-names id --title Line --out tree.svg")
	expectText(t, readText(t, "tree.svg"), ">Line<", ">007<", ">+1<", ">NA<", ">1e3<", "#1E9E3E")
	for _, cut := range []string{"--n-clusters 2", "--distance-threshold 2"} {
		succeed(t, "dendrogram m --max-leaves 2 --out tree.svg "+cut)
		expectText(t, readText(t, "tree.svg"), ">(4 rows)<")
		assert.NotContains(t, readText(t, "tree.svg"), "#1E9E3E", "the third colour")
	}

	succeed(t, "fit KMeans line.csv --drop id --set n_clusters=2 --backend cpu --out k")
	refuse(t, exitFailure, "dendrogram k --out t.png", "k is a KMeans")
	refuse(t, exitFailure, "dendrogram m short.csv --leaf-names id --out t.png", "short.csv has 1 row, but m was fitted on 5")
	refuse(t, exitUsage, "dendrogram m", "--out is missing")
	refuse(t, exitUsage, "dendrogram m --leaf-names id --out t.png", "go together")
	refuse(t, exitUsage, "dendrogram m line.csv --leaf-names id,x --out t.png", "one column")
	refuse(t, exitUsage, "dendrogram m --n-clusters 6 --out t.png", "--n-clusters is 6")
	refuse(t, exitUsage, "dendrogram m --n-clusters 2 --distance-threshold 1 --out t.png", "not both")
	refuse(t, exitUsage, "dendrogram m --max-leaves 1 --out t.png", "--max-leaves is 1")
}
