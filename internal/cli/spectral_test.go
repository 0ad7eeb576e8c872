package cli

import "testing"

func TestAnEmbeddingWithNoTransformOrSupervision(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	fit := "fit SpectralEmbedding groups.csv --select a,b,c --backend cpu --set affinity=rbf --set eigen_solver=None --set eigen_tol=auto "
	stdout, _ := expectStatus(t, 0, fit+"--out m")
	expectText(t, stdout, "trustworthiness", "last eigenvalue")
	stdout, _ = expectStatus(t, 0, "fit SpectralEmbedding groups.csv --select a,b,c --backend cpu --set n_neighbors=2 --out parts")
	expectText(t, stdout, "only tells them apart")
	refuse(t, exitUsage, fit+"--out m --target kind", "has no target")
	refuse(t, exitUsage, "score m groups.csv", "has no score; 'gpuaccel fit --result' gives the embedding")
}
