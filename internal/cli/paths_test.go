package cli

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutputsNeverOverwriteOtherFiles(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m --result w.npy")
	writeText(t, "p", "{}")
	require.NoError(t, os.Link("points.npy", "linked.npy"))
	for line, victim := range map[string]string{
		fitPoints + "--out ./points.npy":          "DATA",
		fitPoints + "--result linked.npy":         "DATA",
		fitPoints + "--weights w.npy --out w.npy": "--weights",
		fitPoints + "--params p --out p":          "--params",
		fitPoints + "--out new --result ./new":    "--out",
		"predict m points.npy --out m":            "MODEL",
		"transform m points.npy --out points.npy": "DATA",
	} {
		refuse(t, exitUsage, line, "would overwrite "+victim)
	}
	expectFile(t, "points.npy", 2, 0, 0, 0, 2, 8, 6, 8, 8)
	expectFileCount(t, 5)
}

func TestOutputsAreCheckedBeforeDataIsRead(t *testing.T) {
	workspace(t)
	refuse(t, exitFailure, "fit KMeans absent.npy --out m --result absent/r.npy", "cannot write absent/r.npy")
	refuse(t, exitFailure, "fit KMeans absent.npy --out .", "it is a directory")
	refuse(t, exitUsage, "fit KMeans absent.npy --result r.xlsx", "its name must end in .csv,")
	refuse(t, exitUsage, "fit KMeans absent.npy --out r.CSV", "--result saves the rows' results")
	refuse(t, exitUsage, "fit KMeans absent.npy --result -", "/dev/stdout")
	expectFileCount(t, 1)
}

func TestSummaryStaysOutOfAResultOnStandardOutput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs /dev/fd")
	}
	workspace(t)
	stdout, err := os.Create("redirected.npy")
	require.NoError(t, err)
	defer stdout.Close()
	var stderr strings.Builder
	assert.Zero(t, run(t.Context(), strings.Fields(fmt.Sprint(fitPoints, "--result /dev/fd/", stdout.Fd())), stdout, &stderr), "the status")
	expectText(t, stderr.String(), "Fitted KMeans")
	expectFile(t, "redirected.npy", 1, 0, 0, 1, 1)
}
