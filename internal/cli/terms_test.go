package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const embeddedNotes = `x,y,note
0,0,the oak and the elm
0,1,an old oak
1,0,"oak, NA"
9,9,the cod
9,8,cod or eel
8,9,
40,40,the moon
`

func TestAFitNamesItsClusters(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", embeddedNotes)
	const fit = "fit DBSCAN notes.csv --set eps=2 --set min_samples=2 --backend cpu --name-by note "
	for _, flags := range []string{"", "--select x,y", "--keep note --result map.csv"} {
		expectText(t, succeed(t, fit+flags), "7 rows x 2 columns", "cluster rows terms noise 1 0 3 oak, elm, na, old 1 3 cod, eel")
	}
	expectText(t, readText(t, "map.csv"), "note,cluster,core,cluster_name", `"the cod",1,1,"1: cod, eel"`, `"the moon",-1,0,noise`)
	assert.Equal(t, "cluster  rows  terms\nnoise       1\n0           3  oak\n1           3  cod\n", succeed(t, "terms map.csv --top 1"))

	writeText(t, "zh.csv", "text\n橡树和榆树\n老橡树\n鳕鱼\n鳕鱼和鳗鱼\n")
	for _, last := range []string{"KMeans", "MiniBatchKMeans"} {
		expectText(t, succeed(t, "fit TfidfVectorizer,"+last+" zh.csv --set analyzer=char --set n_clusters=2 --backend cpu"), "2 树, 橡,", "2 鱼, 鳕,")
	}
	writeText(t, "bare.csv", "text\nthe\nand\n")
	_, stderr := expectStatus(t, 0, "fit CountVectorizer,KMeans bare.csv --set n_clusters=2 --backend cpu")
	expectText(t, stderr, "the clusters have no names")

	refuse(t, exitUsage, "fit PCA notes.csv --name-by note", "is for clusters")
	refuse(t, exitUsage, "fit KMeans notes.csv --name-by nite", `did you mean "note"?`)
	refuse(t, exitUsage, "fit KMeans notes.csv --name-by x,note", "one column")
}

func TestTerms(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", embeddedNotes)
	writeText(t, "kinds.csv", "kind\ntree\ntree\ntree\nfish\nfish\nfish\nNA\n")
	writeText(t, "two.csv", "cluster,title,body\n0,oak,elm\n")
	const terms = "terms notes.csv --labels kinds.csv --drop-missing --top 2 "
	expectStatus(t, 0, terms+"--out names.csv")
	assert.Equal(t, "cluster,rows,terms\nfish,3,\"cod, eel\"\ntree,3,\"oak, elm\"\n", readText(t, "names.csv"))
	stdout, _ := expectStatus(t, 0, terms+"--set stop_words=None")
	expectText(t, stdout, "tree 3 oak, the")
	stdout, _ = expectStatus(t, 0, terms+"--set ngram_range=[2,2]")
	expectText(t, stdout, "fish 3 cod eel")
	writeText(t, "sparse.csv", "cluster,text\n0,the\n0,\n0,oak\n1,elm\n1,\n")
	assert.Equal(t, "cluster  rows  terms\n0           3  oak (2 rows have no terms)\n1           2  elm\n", succeed(t, "terms sparse.csv"))
	expectText(t, succeed(t, "terms two.csv --text body"), "0 1 elm")
	expectText(t, succeed(t, "terms two.csv --select title"), "0 1 oak")

	stdout, _ = expectStatus(t, 0, terms+"--typical 3")
	expectText(t, stdout, `fish 3 cod, eel "cod or eel" "the cod" tree`)
	expectStatus(t, 0, terms+"--typical 3 --out names.csv")
	expectText(t, readText(t, "names.csv"), "terms,typical_0,typical_1,typical_2", `"cod or eel","the cod","" tree`)

	refuse(t, exitUsage, "terms notes.csv", "give --labels")
	refuse(t, exitUsage, "terms two.csv", "choose it with --select")
	refuse(t, exitUsage, "terms two.csv --drop title,body", "has no documents")
	refuse(t, exitUsage, "terms two.csv --top 0", "at least 1")
	refuse(t, exitUsage, "terms two.csv --out names.npy", "terms are text")
}

func TestNaiveBayesTakesItsOwnParameters(t *testing.T) {
	workspace(t)
	writeText(t, "counts.csv", "a,b,kind\n1,0,ham\n0,1,spam\n1,0,ham\n")
	for line, want := range map[string]string{
		"BernoulliNB --set binarize=None":                           `"binarize":null`,
		"BernoulliNB --set binarize=0.5":                            `"binarize":0.5`,
		"MultinomialNB --set alpha=[0,2] --set fit_prior=False":     `{"alpha":[0,2],"class_prior":null,"fit_prior":false,`,
		"ComplementNB --set alpha=0 --set force_alpha=False":        `{"alpha":0,`,
		"MultinomialNB --set alpha=0.5 --set class_prior=[0.5,0.5]": `{"alpha":0.5,"class_prior":[0.5,0.5]`,
		"MultinomialNB --set alpha=0 --set class_prior=[1,0]":       `"class_log_prior":[0,"-inf"]`,
		"GaussianNB --set priors=[0.5,0.5]":                         `"priors":[0.5,0.5]`,
	} {
		expectStatus(t, 0, "fit "+line+" counts.csv --target kind --backend cpu --out m")
		expectText(t, succeed(t, "inspect m --json"), want)
	}
}
