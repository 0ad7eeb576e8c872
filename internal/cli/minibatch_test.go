package cli

import "testing"

func TestMiniBatchKMeans(t *testing.T) {
	workspace(t)
	const fit = "fit minibatchkmeans points.npy --set init=[[0,0],[9,9]] --set reassignment_ratio=0 "
	_, stderr := expectStatus(t, 0, fit+"--set batch_size=2 --set max_iter=5 --set max_no_improvement=None --out m --result labels.npy")
	expectText(t, stderr, "warning: MiniBatchKMeans did not converge")
	expectFile(t, "labels.npy", 1, 0, 0, 1, 1)
	expectText(t, succeed(t, "inspect m --json"), `"estimator":"MiniBatchKMeans"`, `"batch_size":2,`, `"init_size":null`,
		`"max_no_improvement":null`, `"reassignment_ratio":0,`, `"n_iter":5`, `"n_steps":10`)
	expectText(t, succeed(t, "inspect m"), "batch_size 2")
	expectOutput(t, "predict m points.npy", "0\n0\n1\n1\n")
	succeed(t, fit+"--set compute_labels=false --out m")
	expectText(t, succeed(t, "inspect m --json"), `"compute_labels":false`, `"labels":[]`)
	refuse(t, exitUsage, fit+"--set compute_labels=false --result labels.npy", "--result needs the labels")
	refuse(t, exitUsage, fit+"--set batch_size=0", "batch_size is 0")
	refuse(t, exitUsage, fit+"--set max_no_improvement=-1", "max_no_improvement is -1")
}
