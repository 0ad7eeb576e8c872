package cluster_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: cluster.KMeans{InitCenters: conformance.Centers()}, Unfinished: cluster.KMeans{MaxIter: 1, Tol: new(0.0)}},
	{Settings: cluster.KMeans{NClusters: 3}, Variant: "seeded", Unfinished: cluster.KMeans{MaxIter: 1}, OrderMatters: true, Slow: true},
	{Settings: cluster.MiniBatchKMeans{NClusters: 3}, Unfinished: cluster.MiniBatchKMeans{MaxIter: 1}, OrderMatters: true, Slow: true},
	{Settings: cluster.DBSCAN{Eps: 2}},
	{Settings: cluster.SpectralClustering{NClusters: 4, AssignLabels: cluster.AssignClusterQR, Affinity: data.NearestNeighborsAffinity, NNeighbors: 5, EigenTol: new(0.9)}, OrderMatters: true, Slow: true},
	{Settings: cluster.AgglomerativeClustering{NClusters: 3}, Slow: true},
	{Settings: cluster.AgglomerativeClustering{NClusters: 3, Linkage: cluster.SingleLinkage}, Variant: "single", Slow: true},
	{Settings: cluster.AgglomerativeClustering{NClusters: 3, Linkage: cluster.AverageLinkage}, Variant: "average", Slow: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
