package cli

import "testing"

func TestTSNEEndsAPipeline(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	fit := "fit StandardScaler,TSNE groups.csv --select a,b,c --backend cpu --set learning_rate=auto --result map.csv "
	stdout, _ := expectStatus(t, 0, fit+"--set perplexity=5")
	expectText(t, stdout, "KL divergence", "trustworthiness")
	_, stderr := expectStatus(t, 1, fit+"--set perplexity=500")
	expectText(t, stderr, "perplexity is 500, but must be less than")
}
