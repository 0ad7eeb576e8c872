package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
)

const (
	notesHeader = "topic,text\n"
	animalNotes = "animal,\"a cat, and a \"\"dog\"\"\"\nanimal,NA\nanimal,the dog\nanimal,\n"
	treeNotes   = "tree,an oak\ntree,null\ntree,007\ntree,\"the oak\nand the elm\"\n"
)

func TestTextIsClassified(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+animalNotes+treeNotes)
	writeText(t, "numbers.csv", "id,Text\n1,007\n")
	writeText(t, "markers.csv", "id,text\n1,NA\n2,null\n3,Oak\n")
	for _, steps := range []string{"TfidfVectorizer", "CountVectorizer,TfidfTransformer", "HashingVectorizer"} {
		fit := "fit " + steps + ",LogisticRegression notes.csv --target topic --backend cpu --out m"
		if steps == "HashingVectorizer" {
			fit += " --set n_features=999"
		}
		expectText(t, succeed(t, fit), "to 8 rows x 1 column")
		assert.Equal(t, "tree\n", succeed(t, "predict m numbers.csv --backend cpu"), steps)
		assert.Equal(t, "animal\ntree\ntree\n", succeed(t, "predict m markers.csv --backend cpu"), steps)
		expectText(t, succeed(t, "score m notes.csv --backend cpu"), "accuracy 1")
	}
	expectText(t, succeed(t, "cv TfidfVectorizer,LogisticRegression notes.csv --target topic --folds 2 --backend cpu"), "accuracy")
	expectText(t, succeed(t, "fit TableVectorizer,LogisticRegression notes.csv --target topic --text text --backend cpu"), "free text, as TF-IDF of 4 words")
}

func TestAVectorizerTakesItsOwnParameters(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+animalNotes+treeNotes)
	for line, want := range map[string]string{
		"CountVectorizer stop_words=english ngram_range=(1,2) min_df=0.2 max_df=3": `"max_df":3,"max_features":null,"min_df":0.2,"ngram_range":[1,2],"stop_words":"english"`,
		`TfidfVectorizer vocabulary=["oak","12"] norm=None lowercase=False`:        `"lowercase":false,"max_df":1.0,"max_features":null,"min_df":1,"ngram_range":[1,1],"norm":null`,
		`TfidfVectorizer token_pattern=[a-z]+ stop_words=["oak"] min_df=0.0`:       `"stop_words":["oak"],"strip_accents":null,"sublinear_tf":false,"token_pattern":"[a-z]+"`,
		"HashingVectorizer analyzer=char_wb n_features=8 dtype=float32":            `"dtype":"float32","lowercase":true,"n_features":8`,
	} {
		name, settings, _ := strings.Cut(line, " ")
		fit := "fit " + name + " notes.csv --select text --backend cpu --out m "
		succeed(t, fit+"--set "+strings.ReplaceAll(settings, " ", " --set "))
		shown := succeed(t, "inspect m --json")
		expectText(t, shown, want)
		var d struct{ Params json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(shown), &d))
		writeText(t, "p.json", string(d.Params))
		succeed(t, fit+"--params p.json")
		assert.Equal(t, shown, succeed(t, "inspect m --json"))
	}
}

func TestTermsNameTheColumnsOfAResult(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+treeNotes)
	succeed(t, "fit CountVectorizer notes.csv --keep topic --set max_features=3 --backend cpu --out m --result counts.csv")
	const want = "topic,\"007\",oak,the\ntree,0,1,0\ntree,0,0,0\ntree,1,0,0\ntree,0,1,2\n"
	assert.Equal(t, want, readText(t, "counts.csv"))
	succeed(t, "transform m notes.csv --keep topic --backend cpu --out again.csv")
	assert.Equal(t, want, readText(t, "again.csv"))
	succeed(t, "fit CountVectorizer,TfidfTransformer notes.csv --select text --set vocabulary=[\"oak\",\"the\"] --backend cpu --result weights.csv")
	assert.Equal(t, []string{"oak", "the"}, tableIn(t, "weights.csv").Names())
	writeText(t, "notes.csv", notesHeader+animalNotes+treeNotes)
	succeed(t, "fit TfidfVectorizer,RandomForestClassifier notes.csv --target topic --set min_df=2 --set n_estimators=2 --backend cpu --out m")
	expectText(t, succeed(t, "inspect m"), "feature_names_in and, dog, oak, the")
}

func TestTroubleWithTextIsNamed(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+treeNotes)
	const fit = "fit TfidfVectorizer notes.csv --backend cpu "
	refuse(t, exitUsage, fit, "takes one column of documents, and there are topic, text; choose it with --select")
	refuse(t, exitUsage, fit+"--select text --set ngram_range=(2,1)", "ngram_range is [2,1]")
	refuse(t, exitUsage, fit+"--text text --categories text", "both --categories and --text")
	refuse(t, exitFailure, fit+"--select text --set min_df=3", "lower min_df or raise max_df")
	refuse(t, exitFailure, "fit KMeans notes.csv --select text --text text", "it holds documents")
}

func TestAStopWordThatCannotMatchIsNamed(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+treeNotes)
	const fit = "fit CountVectorizer notes.csv --select text --backend cpu --set stop_words="
	for words, want := range map[string]string{`["an","The"]`: `"The" becomes "the"`, `["don't"]`: `"don't" becomes "don"`} {
		_, stderr := expectStatus(t, 0, fit+words)
		assert.Contains(t, stderr, want)
	}
	succeed(t, fit+`["The","the","a"]`)
	succeed(t, fit+`["The"] --set lowercase=false`)
}

func TestAFileOfLinesIsACorpus(t *testing.T) {
	workspace(t)
	writeText(t, "notes.csv", notesHeader+animalNotes+treeNotes)
	writeText(t, "lines.txt", "an oak\na cat\n")
	writeText(t, "commas.txt", "an oak, an elm\na cat, a dog\n")
	succeed(t, "fit TfidfVectorizer,LogisticRegression notes.csv --target topic --set tokenizer=None --set preprocessor=None --backend cpu --out m")
	refuse(t, exitFailure, "predict m lines.txt --backend cpu", "If its first line is data, give --header false")
	assert.Equal(t, "tree\nanimal\n", succeed(t, "predict m lines.txt --header false --backend cpu"))
	assert.Equal(t, "tree\nanimal\n", succeed(t, "predict m commas.txt --header false --delimiter tab --backend cpu"))
	assert.Equal(t, "\"an oak, an elm\",tree\n\"a cat, a dog\",animal\n", succeed(t, "predict m commas.txt --lines --keep text --backend cpu"))

	const fit = "fit TfidfVectorizer,KMeans --set n_clusters=2 --backend cpu "
	writeText(t, "long.csv", "an oak and an elm\na cat\na dog\n")
	for _, file := range []string{"lines.txt", "commas.txt", "long.csv"} {
		refuse(t, exitUsage, fit+file, "give --lines")
	}
	expectText(t, succeed(t, fit+"long.csv --lines"), "to 3 rows")
	expectText(t, succeed(t, fit+"long.csv --header true"), "to 2 rows")
	writeText(t, "kinds.csv", "kind\n5\n7\n")
	expectText(t, succeed(t, "terms lines.txt --lines --labels kinds.csv"), "5 1 oak 7 1 cat")
}

func TestTopicsOfALogAreFoundInAFolder(t *testing.T) {
	workspace(t)
	writeText(t, "log.jsonl", `{"n": 1, "msg": "oak, elm"}`+"\n"+`{"n": 2, "msg": "cod"}`+"\n")
	require.NoError(t, os.Mkdir("new", 0o700))
	writeText(t, "new/a.txt", "an old\noak\n")
	succeed(t, "fit TfidfVectorizer,KMeans log.jsonl --select msg --set n_clusters=2 --backend cpu --out m --result r.csv")
	succeed(t, "predict m new --keep path --out new.csv --backend cpu")
	assert.Regexp(t, `^path,cluster,cluster_name\na.txt,\d,"\d: elm, oak"\n$`, readText(t, "new.csv"))
	expectText(t, succeed(t, "inspect m"), "cluster_names", ": cod")
	refuse(t, exitFailure, "plot r.csv --out r.png", "has a map if UMAP")
}

func TestRanksLearnOneVocabulary(t *testing.T) {
	l := mpitest.Launchers(t)[0]
	workspace(t)
	for name, rows := range map[string]string{"part-0": animalNotes, "part-1": "", "part-2": treeNotes, "all": animalNotes + treeNotes} {
		writeText(t, name+".csv", notesHeader+rows)
	}
	const fit = "fit TfidfVectorizer,LogisticRegression %s --target topic --out %s"
	succeedOnRanks(t, l, 3, fmt.Sprintf(fit, "part-{rank}.csv", "model"))
	succeed(t, fmt.Sprintf(fit, "all.csv", "alone --backend cpu"))
	expectClose(t, numbers(t, succeed(t, "predict-proba model all.csv --backend cpu")), numbers(t, succeed(t, "predict-proba alone all.csv --backend cpu"))...)
}
