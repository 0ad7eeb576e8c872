package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func TestTopicsAreNamedByTheirOwnWords(t *testing.T) {
	subjects := []string{"oak elm ash fir yew pine", "cod eel pike carp trout perch", "iron tin zinc lead gold copper"}
	random, file := rand.New(rand.NewPCG(1, 2)), "id,review\n1,\n2,the\n"
	for row := range 90 {
		file += "3,the"
		for words, i := strings.Fields(subjects[row%3]), 0; i < 12; i++ {
			file += " " + words[random.IntN(len(words))]
		}
		file += "\n"
	}
	path, picture := filepath.Join(t.TempDir(), "reviews.csv"), filepath.Join(t.TempDir(), "topics.png")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))

	var printed, assigned strings.Builder
	ctx, saved := gputest.GPU(t), filepath.Join(t.TempDir(), "topics.model")
	find(ctx, path, "review", picture, saved, &printed)
	assign(ctx, saved, []string{subjects[1]}, &assigned)
	assert.Regexp(t, `^topic \d: .*trout.*\n$`, assigned.String())
	assert.FileExists(t, picture)
	assert.Contains(t, printed.String(), "no topic: 2 documents")
	topics := regexp.MustCompile(`topic \d: (\w+)(.*)\n\t30 documents, such as "the (\w+)`).FindAllStringSubmatch(printed.String(), -1)
	require.Len(t, topics, 3, printed.String())
	for _, topic := range topics {
		for _, subject := range subjects {
			if strings.Contains(subject, topic[1]) {
				assert.ElementsMatch(t, strings.Fields(subject), strings.Split(topic[1]+topic[2], ", "))
				assert.Contains(t, subject, topic[3])
			}
		}
	}
}

func TestTheDefaultDocumentsHaveTopics(t *testing.T) {
	var printed strings.Builder
	find(gputest.CPU(t), filepath.Join(reference.Root(t), "testdata", "text", "glosses.csv"), "text", "", "", &printed)
	assert.Regexp(t, `topic \d+: genus, `, printed.String())
	assert.NotContains(t, printed.String(), ": \n")
}
