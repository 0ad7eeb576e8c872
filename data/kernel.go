package data

// Kernel names the similarity of two rows, x and y, in a kernel method such as svm.SVC. Gamma, Coef0 and Degree are the
// estimator's settings.
type Kernel string

// The kernels, under scikit-learn's names.
const (
	// LinearKernel is the dot product x·y.
	LinearKernel Kernel = "linear"
	// PolynomialKernel is (Gamma x·y + Coef0) to the power Degree.
	PolynomialKernel Kernel = "poly"
	// RBFKernel is exp(-Gamma |x - y|²).
	RBFKernel Kernel = "rbf"
	// SigmoidKernel is tanh(Gamma x·y + Coef0).
	SigmoidKernel Kernel = "sigmoid"
)

// GammaRule derives a [Kernel]'s Gamma from the training rows, where the estimator's Gamma is zero.
type GammaRule string

// The rules, under scikit-learn's names.
const (
	// GammaScale is one over the number of columns times the variance of all the values. If they are all equal, it is 1.
	GammaScale GammaRule = "scale"
	// GammaAuto is one over the number of columns.
	GammaAuto GammaRule = "auto"
)
