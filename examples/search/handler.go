package main

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/gpuaccel/gpuaccel/neighbors"
)

// service holds vectors whose ids are "tenant/name".
type service struct {
	vectors *neighbors.Collection[string]
	tenants sync.Map // each one's filter, which is kept because it remembers the vectors that it allows
}

func newHandler(vectors *neighbors.Collection[string]) http.Handler {
	s, mux := &service{vectors: vectors}, http.NewServeMux()
	for id := range vectors.IDs() {
		s.addTenantOf(id)
	}
	mux.Handle("PUT /vectors/{tenant}/{name...}", endpoint(s.put))
	mux.Handle("GET /vectors/{tenant}/{name...}", endpoint(s.get))
	mux.Handle("DELETE /vectors/{tenant}/{name...}", endpoint(s.delete))
	mux.Handle("POST /search", endpoint(s.search))
	return mux
}

func (s *service) addTenantOf(id string) {
	tenant, _, _ := strings.Cut(id, "/")
	if _, ok := s.tenants.Load(tenant); !ok {
		prefix := tenant + "/"
		s.tenants.LoadOrStore(tenant, neighbors.FilterFunc(func(id string) bool { return strings.HasPrefix(id, prefix) }))
	}
}

func idOf(r *http.Request) string { return r.PathValue("tenant") + "/" + r.PathValue("name") }

type stored struct {
	Vector vector `json:"vector"`
}

func (s *service) put(r *http.Request) (any, error) {
	var body stored
	if err := readBody(r, &body); err != nil {
		return nil, err
	}
	if err := s.vectors.Put(r.Context(), idOf(r), body.Vector); err != nil {
		return nil, err
	}
	s.addTenantOf(idOf(r))
	return map[string]int{"count": s.vectors.Len()}, nil
}

var errNoSuchID = refusal{http.StatusNotFound, errors.New("no vector has that id")}

func (s *service) get(r *http.Request) (any, error) {
	values, ok := s.vectors.Get(idOf(r))
	if !ok {
		return nil, errNoSuchID
	}
	return stored{values}, nil
}

func (s *service) delete(r *http.Request) (any, error) {
	if deleted, err := s.vectors.Delete(r.Context(), idOf(r)); deleted == 0 {
		return nil, cmp.Or[error](err, errNoSuchID)
	}
	return map[string]int{"count": s.vectors.Len()}, nil
}

type hit struct {
	ID       string  `json:"id"`
	Distance float64 `json:"distance"`
}

func (s *service) search(r *http.Request) (any, error) {
	const maxK = 1000
	var body struct {
		stored
		K      int      `json:"k"`
		Tenant *string  `json:"tenant"`
		IDs    []string `json:"ids"`
	}
	var filter *neighbors.Filter[string]
	switch err := readBody(r, &body); {
	case err != nil:
		return nil, err
	case body.K > maxK || body.Tenant != nil && body.IDs != nil:
		return nil, refusal{http.StatusUnprocessableEntity, errors.New(`"k" is at most 1000, and the filter is "tenant" or "ids" but not both`)}
	case body.IDs != nil:
		filter = neighbors.FilterIDs(body.IDs...)
	case body.Tenant != nil:
		filter = neighbors.FilterIDs[string]() // a tenant that has put nothing finds nothing
		if kept, ok := s.tenants.Load(*body.Tenant); ok {
			filter = kept.(*neighbors.Filter[string])
		}
	}
	found, err := s.vectors.Search(r.Context(), body.Vector, body.K, filter)
	hits := make([]hit, len(found))
	for i := range found {
		hits[i] = hit(found[i])
	}
	return map[string][]hit{"hits": hits}, err
}
