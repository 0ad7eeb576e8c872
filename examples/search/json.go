package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpuaccel/gpuaccel/data"
)

const maxBodyBytes = 1 << 20

// refusal is an error that is the client's to mend.
type refusal struct {
	status int
	error
}

// endpoint replies with its answer, or its error, as JSON.
type endpoint func(*http.Request) (answer any, err error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	answer, err := e(r)
	status := http.StatusOK
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	} else if errors.Is(err, data.ErrInvalidInput) {
		status = http.StatusUnprocessableEntity
	} else if err != nil {
		log.Print(err)
		status, err = http.StatusInternalServerError, errors.New("the request failed")
	}
	if err != nil {
		answer = map[string]string{"error": err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(answer); err != nil {
		log.Print(err)
	}
}

func readBody(r *http.Request, body any) error {
	decoder := json.NewDecoder(transform.NewReader(r.Body, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields() // a misspelt filter would otherwise search every tenant
	err := decoder.Decode(body)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = errors.Join(errors.New("more follows it"), err)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d bytes", maxBodyBytes)}
	}
	return refusal{http.StatusBadRequest, fmt.Errorf("the body must be one JSON object: %w", err)}
}

// vector refuses null, which is how JavaScript writes NaN, and which would otherwise be read as zero.
type vector []float32

func (v *vector) UnmarshalJSON(text []byte) error {
	if bytes.Contains(text, []byte("null")) {
		return errors.New("its vector must have only numbers, not null")
	}
	return json.Unmarshal(text, (*[]float32)(v))
}
