package linear

// RidgeCV is the settings of a [Ridge] whose Alpha has the least mean squared error in K-fold
// cross-validation. scikit-learn's default is to leave one row out instead.
type RidgeCV struct {
	// Alphas are the strengths to try, all positive. Empty means 0.1, 1 and 10.
	Alphas []float64
	// CV is the number of folds, which are runs of rows, as in scikit-learn's KFold. Zero means 5.
	CV int
	// NoIntercept holds the intercept at zero.
	NoIntercept bool
}

// LassoCV is the settings of an [ElasticNetCV] whose only L1 ratio is 1. The zero value is scikit-learn's default.
type LassoCV struct {
	// Alphas are the strengths to try, as in [ElasticNetCV]. Empty means a geometric grid.
	Alphas []float64
	// NAlphas is the length of that grid. Zero means 100.
	NAlphas int
	// Eps is its last value over its first. Zero means 1e-3.
	Eps float64
	// CV is the number of folds. Zero means 5.
	CV int
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is as in [ElasticNet]. Zero means 1000.
	MaxIter int
	// Tol is as in [ElasticNet]. Nil means 1e-4.
	Tol *float64
}

// ElasticNetCV is the settings of an [ElasticNet] whose Alpha and L1Ratio have the least mean squared
// error in K-fold cross-validation. The zero value is scikit-learn's default.
type ElasticNetCV struct {
	// L1Ratios are the L1 penalty's shares to try. Empty means 0.5. Zero is allowed only with Alphas.
	L1Ratios []float64
	// Alphas are the strengths to try, all positive. NAlphas and Eps must then be zero. Empty means a
	// geometric grid, down from the least strength that leaves every coefficient at zero.
	Alphas []float64
	// NAlphas is the length of that grid. Zero means 100.
	NAlphas int
	// Eps is its last value over its first. Zero means 1e-3.
	Eps float64
	// CV is the number of folds, which are runs of rows, as in scikit-learn's KFold. Zero means 5.
	CV int
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is as in [ElasticNet]. Zero means 1000.
	MaxIter int
	// Tol is as in [ElasticNet]. Nil means 1e-4.
	Tol *float64
}
