package svm_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/svm"
)

// machineModel is what the models of SVC and SVR share.
type machineModel interface {
	Support() []int
	NSupport() []int
	SupportVectors() *data.Matrix
	DualCoef() *mat.Dense
	Coef() *mat.Dense
	Intercept() []float64
	Gamma() float64
	NIter() int
	Converged() bool
}

func TestMachinesMatchScikitLearn(t *testing.T) {
	reference.Run(t, "svm.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		s, epsilon := settingsOfCase(t, c)
		x, test, weights := c.Matrix(t, "X"), c.Matrix(t, "X_test"), data.WithWeights(c.SampleWeight)
		if c.Estimator == "SVR" {
			regressor := svm.SVR{C: s.C, Epsilon: epsilon, Kernel: s.Kernel, Degree: s.Degree, Gamma: s.Gamma, Coef0: s.Coef0, Tol: s.Tol}
			m, err := regressor.Fit(ctx, x, c.Floats(t, "y"), weights)
			require.NoError(t, err)
			r := attributesOf(t, m, x)
			r["predict"], err = m.Predict(ctx, test)
			return r, err
		}
		m, err := s.Fit(ctx, x, c.Labels(t, "y"), weights)
		require.NoError(t, err)
		r := attributesOf(t, m, x)
		labels, err := m.Predict(ctx, test)
		r["classes"], r["class_weight"], r["predict"] = reference.Numbers(m.Classes()), m.ClassWeight(), reference.Numbers(labels)
		ask := func(query func(context.Context, mat.Matrix) (*mat.Dense, error)) []float64 {
			values, err := query(ctx, test)
			require.NoError(t, err)
			return reference.Elements(values)
		}
		if r["decision_function"] = ask(m.DecisionFunction); s.Probability {
			r["own_proba"], r["predict_proba"] = ask(m.PredictProba), ask(svm.WithSigmoids(m, c.Floats(t, "probA"), c.Floats(t, "probB")).PredictProba)
		}
		return r, err
	})
}

func settingsOfCase(t *testing.T, c reference.Case) (s svm.SVC, epsilon *float64) {
	p := struct {
		C, Coef0, Tol          float64
		Epsilon                *float64
		Kernel                 data.Kernel
		Degree                 int
		Gamma                  json.RawMessage
		Shrinking, Probability bool
		ClassWeight            json.RawMessage   `json:"class_weight"`
		Shape                  svm.DecisionShape `json:"decision_function_shape"`
		BreakTies              bool              `json:"break_ties"`
		RandomState            uint64            `json:"random_state"`
	}{Shrinking: true}
	c.Decode(t, &p)
	s = svm.SVC{
		C: p.C, Kernel: p.Kernel, Degree: p.Degree, Coef0: p.Coef0, Tol: p.Tol, NoShrinking: !p.Shrinking, Probability: p.Probability,
		DecisionFunctionShape: p.Shape, BreakTies: p.BreakTies, RandomState: p.RandomState, Balanced: string(p.ClassWeight) == `"balanced"`,
	}
	if p.Gamma != nil && json.Unmarshal(p.Gamma, &s.Gamma) != nil {
		require.NoError(t, json.Unmarshal(p.Gamma, &s.GammaRule))
	}
	if p.ClassWeight != nil && !s.Balanced {
		require.NoError(t, json.Unmarshal(p.ClassWeight, &s.ClassWeight))
	}
	return s, p.Epsilon
}

func attributesOf(t *testing.T, m machineModel, x mat.Matrix) reference.Results {
	require.True(t, m.Converged())
	vectors := m.SupportVectors()
	for i, row := range m.Support() {
		require.Equal(t, mat.Row(nil, row, x), mat.Row(nil, i, vectors))
	}
	return reference.Results{
		"support": reference.Numbers(m.Support()), "n_support": reference.Numbers(m.NSupport()), "dual_coef": reference.Elements(m.DualCoef()),
		"coef": reference.Elements(m.Coef()), "intercept": m.Intercept(), "gamma": {m.Gamma()},
	}
}
