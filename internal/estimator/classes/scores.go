package classes

import "context"

type perClassKey struct{}

// WithScorePerClass tells a classifier, through any pipelines that hold it, that its decision values will be read as a column for each
// class. One that has other columns must refuse, since three pairs of classes would pass for three classes.
func WithScorePerClass(ctx context.Context) context.Context {
	return context.WithValue(ctx, perClassKey{}, true)
}

// WantsScorePerClass reports whether ctx is from [WithScorePerClass].
func WantsScorePerClass(ctx context.Context) bool { return ctx.Value(perClassKey{}) != nil }
