package preprocessing_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: preprocessing.StandardScaler{}, Refuses: query.Sparse},
	{Settings: preprocessing.StandardScaler{NoMean: true}, Variant: "no mean"},
	{Settings: preprocessing.RobustScaler{}, Refuses: query.Sparse},
	{Settings: preprocessing.RobustScaler{NoCentering: true}, Variant: "no centering"},
	{Settings: preprocessing.SimpleImputer{AddIndicator: true}, Refuses: query.Categories},
	{Settings: preprocessing.SimpleImputer{Strategy: preprocessing.ImputeMedian}, Variant: "median", Refuses: query.Categories},
	{Settings: preprocessing.SimpleImputer{Strategy: preprocessing.ImputeMostFrequent, MissingCategory: "east"}, Variant: "most frequent"},
	{Settings: preprocessing.SimpleImputer{Strategy: preprocessing.ImputeConstant, FillValue: new(-1.0)}, Variant: "constant", Slow: true},
	{Settings: preprocessing.OneHotEncoder{SparseOutput: new(true)}},
	{Settings: preprocessing.OneHotEncoder{Drop: preprocessing.DropFirst, HandleUnknown: preprocessing.UnknownInfrequent, MaxCategories: 3, SparseOutput: new(false)}, Variant: "rare"},
	{Settings: preprocessing.OrdinalEncoder{EncodedMissingValue: new(-1)}}, // the suite compares no NaN
	{Settings: preprocessing.TargetEncoder{}},
	{Settings: preprocessing.TargetEncoder{}, Variant: "classes", Classes: true},
	{Settings: preprocessing.TableVectorizer{}, OptionalTarget: true},
	{Settings: preprocessing.TableVectorizer{MaxCategories: 3, SparseOutput: new(true)}, Variant: "by target", Classes: true, OptionalTarget: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
