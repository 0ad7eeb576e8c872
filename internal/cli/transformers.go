package cli

import (
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

var pca = define("PCA", projection, unsupervised(decomposition.PCA.Fit),
	func(p *params, s *decomposition.PCA) {
		share := scalar("a share of the variance between 0 and 1", &s.VarianceFraction, asFloat, func(v float64) bool { return v > 0 && v < 1 })
		p.take("n_components", share, positive(&s.NComponents), null)
		p.take("whiten", boolean(&s.Whiten))
		p.allow("svd_solver", oneOf("auto", "full", "covariance_eigh", "arpack", "randomized"))
		p.allow("copy", anyBoolean())
		p.allowSeed()
	},
	func(m *decomposition.PCAModel) []field {
		return append(componentAttributes(m), []field{
			{"mean", m.Mean()}, {"noise_variance", m.NoiseVariance()}, {"n_components", m.NComponents()}, {"n_samples", m.NSamples()},
		}...)
	})

var truncatedSVD = define("TruncatedSVD", projection, unsupervised(decomposition.TruncatedSVD.Fit),
	func(p *params, s *decomposition.TruncatedSVD) {
		p.take("n_components", positive(&s.NComponents))
		p.allow("algorithm", oneOf("arpack", "randomized"))
		p.allow("n_iter", count(new(int)))
		p.allowSeed()
	},
	componentAttributes[*decomposition.TruncatedSVDModel])

type components interface {
	Components() *mat.Dense
	ExplainedVariance() []float64
	ExplainedVarianceRatio() []float64
	SingularValues() []float64
	NComponents() int
}

func componentAttributes[M components](m M) []field {
	return []field{
		{"components", m.Components()}, {"explained_variance", m.ExplainedVariance()},
		{"explained_variance_ratio", m.ExplainedVarianceRatio()}, {"singular_values", m.SingularValues()},
	}
}

var standardScaler = define("StandardScaler", scaling, unsupervised(preprocessing.StandardScaler.Fit),
	func(p *params, s *preprocessing.StandardScaler) {
		p.take("with_mean", inverted(&s.NoMean))
		p.take("with_std", inverted(&s.NoStd))
		p.allow("copy", anyBoolean())
	},
	func(m *preprocessing.StandardScalerModel) []field {
		return []field{{"mean", m.Mean()}, {"var", m.Var()}, {"scale", m.Scale()}, {"n_samples_seen", m.NSamplesSeen()}}
	})

var minMaxScaler = define("MinMaxScaler", scaling, unsupervised(preprocessing.MinMaxScaler.Fit),
	func(p *params, s *preprocessing.MinMaxScaler) {
		asPair := func(value any) (pair [2]float64, ok bool) {
			ends, ok := asList(value, asFloat)
			copy(pair[:], ends)
			return pair, ok && len(ends) == len(pair)
		}
		p.take("feature_range", scalar("two increasing numbers, such as [-1,1]", &s.FeatureRange, asPair, func(r [2]float64) bool { return r[0] < r[1] }))
		p.take("clip", boolean(&s.Clip))
		p.allow("copy", anyBoolean())
	},
	func(m *preprocessing.MinMaxScalerModel) []field {
		return []field{
			{"data_min", m.DataMin()}, {"data_max", m.DataMax()}, {"data_range", m.DataRange()},
			{"min", m.Min()}, {"scale", m.Scale()}, {"n_samples_seen", m.NSamplesSeen()},
		}
	})

var normalizer = define("Normalizer", scaling, unsupervised(preprocessing.Normalizer.Fit),
	func(p *params, s *preprocessing.Normalizer) {
		p.take("norm", word(&s.Norm, preprocessing.L2, preprocessing.L1, preprocessing.Max))
		p.allow("copy", anyBoolean())
	},
	func(*preprocessing.NormalizerModel) []field { return nil })
