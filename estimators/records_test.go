package estimators_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

type record = map[string]any

// people is a table with every kind of column, as a matrix and as records. Its labels depend on age and city.
func people(t testing.TB, rows int) (x *data.Matrix, records []record, labels []int) {
	var ids, cities []string
	var ages, heights []float64
	var members []bool
	var joined []time.Time
	for row := range rows {
		r := record{
			"id": fmt.Sprint("P", row), "age": float64(20 + row*7%45), "city": []string{"Oslo", "Lima", "Accra"}[row%3], "member": row%4 == 0,
			"joined": time.Unix(1.6e9+int64(row*row%97)*1e6, 0), "height": 150.5 + float64(row*11%40),
		}
		age, city := r["age"].(float64), r["city"].(string)
		if labels = append(labels, 0); age > 45 || city == "Lima" {
			labels[row] = 1
		}
		if row%7 == 3 {
			r["age"], age = nil, math.NaN()
		}
		if row%10 == 5 {
			r["city"], city = nil, ""
		}
		ids, cities, ages, heights = append(ids, r["id"].(string)), append(cities, city), append(ages, age), append(heights, r["height"].(float64))
		members, joined, records = append(members, r["member"].(bool)), append(joined, r["joined"].(time.Time)), append(records, r)
	}
	return must(data.FromColumns(data.Column("id", ids), data.Column("age", ages), data.Column("city", cities),
		data.Column("member", members), data.Column("joined", joined), data.Column("height", heights)))(t), records, labels
}

func with(r record, key string, value any) record {
	changed := maps.Clone(r)
	changed[key] = value
	return changed
}

func without(r record, key string) record {
	changed := maps.Clone(r)
	delete(changed, key)
	return changed
}

func peopleClassifier(ctx context.Context, t testing.TB, x *data.Matrix, labels []int) loadedClassifier {
	pipeline := estimators.PipeSupervised(estimators.TableVectorizer{}, estimators.LogisticRegression{})
	return reloaded[loadedClassifier](t, fitSupervised(ctx, t, pipeline, x, labels, estimators.WithClassNames([]string{"no", "yes"})))
}

func TestARecordIsARowOfTheTable(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, labels := people(t, 60)
	model := peopleClassifier(ctx, t, x, labels)
	predicted, probabilities := must(model.Predict(ctx, x))(t), must(model.PredictProba(ctx, x))(t)
	byName := must(estimators.NewRecordModel(model))(t)
	for row, r := range records {
		var decoded record
		require.NoError(t, json.Unmarshal(must(json.Marshal(with(without(r, "id"), "other", record{})))(t), &decoded))
		want := estimators.Prediction{
			Label: predicted[row], ClassName: model.ClassNames()[predicted[row]],
			Probabilities: map[string]float64{"no": probabilities.At(row, 0), "yes": probabilities.At(row, 1)},
		}
		assert.Equal(t, want, must(byName.Predict(ctx, r))(t))
		assert.Equal(t, want, must(byName.Predict(ctx, decoded))(t), "through JSON, and without the unused id")
	}
}

func TestACalibratedClassifierAnswersARecord(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, labels := people(t, 60)
	calibrated := estimators.CalibratedClassifierCV{Estimator: estimators.Any(estimators.PipeSupervised(estimators.TableVectorizer{}, estimators.LogisticRegression{}))}
	model := fitSupervised(ctx, t, calibrated, x, labels, estimators.WithClassNames([]string{"no", "yes"}))
	want := must(model.PredictProba(ctx, x))(t)
	got := must(must(estimators.NewRecordModel(model))(t).Predict(ctx, records[3]))(t)
	assert.Equal(t, map[string]float64{"no": want.At(3, 0), "yes": want.At(3, 1)}, got.Probabilities)
}

func TestEveryTaskAnswersARecord(t *testing.T) {
	ctx := gputest.CPU(t)
	numbers, classes, y := threeGroups(t, 40, 3)
	x := must(data.NameColumns(numbers, "a", "b", "c"))(t)
	r := record{"a": x.At(0, 0), "b": x.At(0, 1), "c": x.At(0, 2)}
	predict := func(model any) estimators.Prediction {
		return must(must(estimators.NewRecordModel(model))(t).Predict(ctx, r))(t)
	}

	ridge := fitSupervised(ctx, t, estimators.Ridge{}, x, y)
	assert.Equal(t, estimators.Prediction{Values: must(ridge.Predict(ctx, x))(t)[:1]}, predict(ridge))
	lasso := fitSupervised(ctx, t, estimators.LassoCV{}, x, y)
	assert.Equal(t, must(lasso.Predict(ctx, x))(t)[:1], predict(lasso).Values)
	multi := must(estimators.Ridge{}.FitMulti(ctx, x, numbers))(t)
	assert.Equal(t, must(multi.PredictMulti(ctx, x))(t).RawRowView(0), predict(multi).Values)
	clusters := fit(ctx, t, estimators.KMeans{NClusters: 3}, x)
	assert.Equal(t, estimators.Prediction{Label: clusters.Labels()[0], ClassName: fmt.Sprint(clusters.Labels()[0])}, predict(clusters))

	// KMeans has no TransformRow, so these are calls of one row.
	classifier := fitSupervised(ctx, t, estimators.PipeSupervised(estimators.KMeans{NClusters: 3}, estimators.LogisticRegression{}), x, classes)
	p := must(classifier.PredictProba(ctx, x))(t)
	assert.Equal(t, map[string]float64{"0": p.At(0, 0), "10": p.At(0, 1), "20": p.At(0, 2)}, predict(classifier).Probabilities)
	for _, model := range []estimators.Transformer{clusters, fit(ctx, t, estimators.Pipe(estimators.MinMaxScaler{}, estimators.PCA{NComponents: 2}), x)} {
		assert.Equal(t, mat.Row(nil, 0, transform(ctx, t, model, x)), must(must(estimators.NewRecordModel(model))(t).Transform(ctx, r))(t))
	}
	_, err := must(estimators.NewRecordModel(ridge))(t).Transform(ctx, r)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = must(estimators.NewRecordModel(fit(ctx, t, estimators.PCA{}, x)))(t).Predict(ctx, r)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestRecordErrorsNameTheKey(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, labels := people(t, 30)
	columns := estimators.ColumnTransformer{Transformers: []estimators.ColumnStep{
		{Name: "city", Transformer: estimators.OneHotEncoder{}, Columns: []string{"city"}},
		{Name: "height", Transformer: estimators.StandardScaler{}, Columns: []string{"height"}},
		{Name: "age", Transformer: estimators.SimpleImputer{}, Columns: []string{"age"}},
	}}
	model := fitSupervised(ctx, t, estimators.PipeSupervised(columns, estimators.LogisticRegression{}), x, labels)
	byName, r := must(estimators.NewRecordModel(model, "age"))(t), records[0]
	assert.Equal(t, must(byName.Predict(ctx, with(r, "age", nil)))(t), must(byName.Predict(ctx, without(r, "age")))(t), "an optional key")
	for want, bad := range map[string]record{
		`column "city": the record has no such key; give null`:            without(r, "city"),
		`column "city": the record has no such key, though it has "City"`: with(without(r, "city"), "City", "Oslo"),
		`column "city": the category "Pune" was not seen`:                 with(r, "city", "Pune"),
		`column "height": a value is missing, which this model cannot`:    with(r, "height", nil),
		`column "age": "old" is not a number`:                             with(r, "age", "old"),
	} {
		_, err := byName.Predict(ctx, bad)
		assert.ErrorAs(t, err, new(*data.ColumnError), want)
		assert.ErrorContains(t, err, "RecordModel.Predict: "+want)
	}

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err := byName.Predict(cancelled, r)
	assert.ErrorIs(t, err, context.Canceled)
	_, err = (*estimators.RecordModel)(nil).Predict(ctx, r)
	assert.ErrorIs(t, err, data.ErrNotFitted)
	_, err = estimators.NewRecordModel(model, "agee")
	assert.ErrorContains(t, err, `"agee": it is listed as optional`)
	_, err = estimators.NewRecordModel(fit(ctx, t, estimators.PCA{}, twoRows))
	assert.ErrorContains(t, err, "columns with no names")
	_, err = estimators.NewRecordModel(new(estimators.PCAModel))
	assert.ErrorIs(t, err, data.ErrNotFitted)
}

// An imputer adds its marker to the categories, though the fit may never have met it.
func TestARecordsCategoriesAreRecodedAsAMatrixsAre(t *testing.T) {
	ctx := gputest.CPU(t)
	imputer := estimators.SimpleImputer{Strategy: "constant", MissingCategory: "unknown"}
	encoder := estimators.OneHotEncoder{HandleUnknown: "ignore"}
	train := must(data.FromColumns(data.Column("c", []string{"b", "", "a"})))(t)
	texts := []string{"a", "unknown", "new", "", "missing_value", "b"}
	for _, model := range []estimators.Transformer{
		fit(ctx, t, estimators.Pipe(imputer, encoder), train),
		fit(ctx, t, estimators.ColumnTransformer{Remainder: estimators.Pipe(imputer, encoder)}, train),
		must(estimators.Join(fit(ctx, t, imputer, train), fit(ctx, t, encoder, must(data.FromColumns(data.Column("c", []string{"missing_value", "a", "b"})))(t))))(t),
	} {
		want := []float64{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 0}
		assert.Equal(t, want, reference.Elements(transform(ctx, t, model, must(data.FromColumns(data.Column("c", texts)))(t))))
		var got []float64
		for _, text := range texts {
			got = slices.Concat(got, must(must(estimators.NewRecordModel(model))(t).Transform(ctx, record{"c": text}))(t))
		}
		assert.Equal(t, want, got, "%T", model)
	}
}

func TestAModelOfRecordsTakesThemInAnyForm(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, labels := people(t, 60)
	want := must(peopleClassifier(ctx, t, x, labels).PredictProba(ctx, x))(t)
	table := must(must(dataio.FromRecords(records))(t).Select("id", "age", "city", "member", "joined", "height"))(t)
	model := peopleClassifier(ctx, t, must(table.MatrixWithSchema())(t), labels)
	assert.Equal(t, want, must(model.PredictProba(ctx, x))(t))

	// A batch in which whole columns are missing cannot show their kinds.
	gaps := record{"age": nil, "city": nil, "member": nil, "joined": nil, "height": 160}
	byName := must(estimators.NewRecordModel(model))(t)
	p := must(byName.Predict(ctx, gaps))(t)
	assert.Equal(t, must(model.PredictProba(ctx, must(must(dataio.FromRecords([]record{gaps}))(t).MatrixWithSchema())(t)))(t).At(0, 1), p.Probabilities["yes"])

	var decoded estimators.Prediction
	require.NoError(t, json.Unmarshal(must(json.Marshal(p))(t), &decoded))
	assert.Equal(t, p, decoded)
	_, err := byName.Predict(ctx, record{"city": "Oslo", "joined": nil})
	assert.ErrorContains(t, err, `"age": the record has no such key, nor ["member" "height"]`)
	_, err = byName.Predict(ctx, []float64{1})
	assert.ErrorIs(t, err, data.ErrInvalidInput)
}

func TestAModelThatAnswersNoRecordIsRefusedAtOnce(t *testing.T) {
	ctx, x := gputest.CPU(t), threeNormals(t)
	_, err := estimators.NewRecordModel(fit(ctx, t, estimators.Pipe(estimators.StandardScaler{}, estimators.LocalOutlierFactor{}), x))
	assert.ErrorContains(t, err, "NewRecordModel: LocalOutlierFactor: Novelty is false")
	for _, model := range []any{fit(ctx, t, estimators.DBSCAN{}, x), fit(ctx, t, estimators.NearestNeighbors{}, x)} {
		_, err := estimators.NewRecordModel(model)
		assert.ErrorIs(t, err, errors.ErrUnsupported, "%T", model)
	}
	_, err = estimators.NewRecordModel(fit(ctx, t, estimators.LocalOutlierFactor{Novelty: true}, x))
	assert.NoError(t, err)
}

func TestADensityOfZeroCanBeSentAsJSON(t *testing.T) {
	ctx := gputest.CPU(t)
	model := fit(ctx, t, estimators.KernelDensity{Kernel: "tophat"}, threeNormals(t))
	p := must(must(estimators.NewRecordModel(model))(t).Predict(ctx, map[string]float64{"a": 1e6, "b": 0}))(t)
	assert.JSONEq(t, `{"label": 0, "score": -1.7976931348623157e308}`, string(must(json.Marshal(p))(t)))
}

func BenchmarkOneRecord(b *testing.B) {
	ctx := b.Context()
	x, records, labels := people(b, 300)
	model := peopleClassifier(ctx, b, x, labels)
	byName, row := must(estimators.NewRecordModel(model))(b), mat.Row(nil, 0, x)
	decoded := with(records[0], "joined", "2024-03-09T10:00:00Z")
	b.Run("record", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := byName.Predict(ctx, decoded); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("row", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := model.PredictRow(row); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// batchProbabilities is a user's classifier that labels one row, but gives probabilities only for a matrix.
type (
	batchProbabilities      struct{}
	batchProbabilitiesModel struct{ someMethods }
	someMethods             interface {
		Classes() []int
		Predict(context.Context, mat.Matrix) ([]int, error)
		PredictRow([]float64) (int, error)
		PredictProba(context.Context, mat.Matrix) (*mat.Dense, error)
	}
)

func (batchProbabilities) Fit(ctx context.Context, x mat.Matrix, y []int, opts ...estimators.FitOption) (*batchProbabilitiesModel, error) {
	model, err := estimators.LogisticRegression{}.Fit(ctx, x, y, opts...)
	return &batchProbabilitiesModel{model}, err
}

func TestARecordGetsProbabilitiesFromAUsersBatchMethod(t *testing.T) {
	ctx := gputest.CPU(t)
	x, records, labels := people(t, 60)
	model := must(estimators.PipeSupervised(estimators.TableVectorizer{}, batchProbabilities{}).Fit(ctx, x, labels))(t)
	want := must(model.PredictProba(ctx, x))(t)
	got := must(must(estimators.NewRecordModel(model))(t).Predict(ctx, records[3]))(t)
	assert.Equal(t, map[string]float64{"0": want.At(3, 0), "1": want.At(3, 1)}, got.Probabilities)
}
