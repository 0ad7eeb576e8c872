package ops

// Kernel is a function of two rows, as in kernel methods and kernel density estimates.
type Kernel struct {
	Kind         KernelKind
	Gamma, Coef0 float64
	Degree       int
}

// KernelKind is the formula of a [Kernel]. The kernels of CUDA have the same numbers.
type KernelKind int

// The kinds, for rows x and y.
const (
	LinearKernel     KernelKind = iota // x·y
	PolynomialKernel                   // (Gamma x·y + Coef0)^Degree
	SigmoidKernel                      // tanh(Gamma x·y + Coef0)
	RBFKernel                          // exp(-Gamma |x - y|²)
)
