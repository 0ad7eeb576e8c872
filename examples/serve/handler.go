package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
)

const maxBodyBytes = 1 << 20

type failure struct {
	Error string `json:"error"`
	Key   string `json:"key,omitempty"`
}

// newHandler loads a model, and answers POST /predict. One RecordModel serves every request.
func newHandler(modelPath string) (http.Handler, error) {
	model, err := estimators.Load[estimators.Model](modelPath)
	if err != nil {
		return nil, err
	}
	records, err := estimators.NewRecordModel(model)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /predict", func(w http.ResponseWriter, r *http.Request) {
		record, err := readRecord(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			reply(w, http.StatusRequestEntityTooLarge, failure{Error: fmt.Sprintf("the body is over %d bytes", maxBodyBytes)})
			return
		}
		if err != nil {
			reply(w, http.StatusBadRequest, failure{Error: "the body must be one JSON object: " + err.Error()})
			return
		}
		p, err := records.Predict(r.Context(), record)
		switch bad, ofKey := errors.AsType[*data.ColumnError](err); {
		case err == nil:
			reply(w, http.StatusOK, p)
		case ofKey:
			reply(w, http.StatusUnprocessableEntity, failure{bad.Problem, bad.Column})
		case errors.Is(err, data.ErrInvalidInput) && !errors.Is(err, errors.ErrUnsupported):
			reply(w, http.StatusUnprocessableEntity, failure{Error: err.Error()})
		default:
			log.Print(err)
			reply(w, http.StatusInternalServerError, failure{Error: "the prediction failed"})
		}
	})
	return mux, nil
}

func readRecord(body io.Reader) (record map[string]any, err error) {
	decoder := json.NewDecoder(body)
	decoder.UseNumber() // so that a long id keeps its digits
	if err := decoder.Decode(&record); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.Join(errors.New("more follows it"), err)
	}
	return record, nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}
