package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestAMessyFileIsTrainedOnAndServed(t *testing.T) {
	modelPath := filepath.Join(t.TempDir(), "serve.model")
	require.NoError(t, train(gputest.CPU(t), "subscribers.csv", "churned", modelPath))
	handler, err := newHandler(modelPath)
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()

	const unhappy = `{"joined": "2024-03-09", "plan": "basic", "monthly_fee": null, "support_calls": 6, "autopay": false}`
	changed := func(old, text string) string { return strings.Replace(unhappy, old, text, 1) }
	for _, c := range []struct {
		name, body          string
		status              int
		class, key, problem string
	}{
		{name: "a gap", body: unhappy, status: 200, class: "yes"},
		{name: "cells as the file has them", status: 200, class: "no",
			body: `{"id": "C1", "joined": "03/04/2022", "plan": "business ", "monthly_fee": "44.5", "support_calls": "0", "autopay": "TRUE", "note": []}`},
		{name: "a new plan", body: changed("basic", "student"), status: 200, class: "yes"},
		{name: "a misspelt key", body: changed("support_calls", "support_cals"), status: 422, key: "support_calls", problem: "no such key"},
		{name: "a word for a number", body: changed("null", `"cheap"`), status: 422, key: "monthly_fee", problem: `"cheap" is not a number`},
		{name: "no such day", body: changed("2024-03-09", "31/02/2024"), status: 422, key: "joined", problem: "not a date"},
		{name: "cut short", body: unhappy[:20], status: 400, problem: "one JSON object"},
		{name: "a list", body: "[" + unhappy + "]", status: 400, problem: "one JSON object"},
		{name: "two objects", body: unhappy + unhappy, status: 400, problem: "more follows"},
		{name: "too large", body: changed("basic", strings.Repeat("a", maxBodyBytes)), status: 413, problem: "the body is over"},
	} {
		t.Run(c.name, func(t *testing.T) {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/predict", strings.NewReader(c.body))
			require.NoError(t, err)
			response, err := server.Client().Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			var got struct {
				estimators.Prediction
				failure
			}
			require.NoError(t, json.NewDecoder(response.Body).Decode(&got))
			require.Equal(t, c.status, response.StatusCode, "%+v", got)
			assert.Equal(t, []string{c.class, c.key}, []string{got.ClassName, got.Key})
			if assert.Contains(t, got.Error, c.problem); c.class != "" {
				assert.Greater(t, got.Probabilities[c.class], 0.8)
			}
		})
	}
}
