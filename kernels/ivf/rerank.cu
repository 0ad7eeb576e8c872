// Measures the candidates exactly, with the keys of exact search.
#include "../knn/search.cuh"
#include "picked.cuh"

struct Reranking {
  Rows rows;
  const double *row_factors, *query_factors;  // for the cosine
  int64_t metric;
  int64_t own;  // whether the queries are the index's rows, each of which is left out of its own result
  const int* candidates;
  int64_t count;  // of candidates for each query, padded with -1
};

// A block measures a query's candidates, and writes the k nearest in order. Results go by the query's row.
KERNEL(ivf_rerank, 128, 6, Picked queries, Reranking r, int64_t k, int* rows, double* keys) {
  double* measured = dynamic_shared<double>();
  unsigned* found = reinterpret_cast<unsigned*>(measured + r.count);
  int query = queries.row(blockIdx.x);
  QueryTerms terms{r.query_factors ? r.query_factors[blockIdx.x] : 1};
  Index index{r.rows};
  index.inverse_norms = const_cast<double*>(r.row_factors), index.metric = Metric(r.metric);
  Queries one{queries.rows, &query};
  one.terms = &terms;
  for (int first = 8 * warp_in_block(); first < r.count; first += blockDim.x / 4) {
    int i = first + quad_in_warp(), row = i < r.count ? r.candidates[blockIdx.x * r.count + i] : -1;
    if (r.own && row == query) row = -1;
    double key = exact_key(index, greater(row, 0), row >= 0, one, 0);
    if (i < r.count && lane_in_quad() == 0) measured[i] = row >= 0 ? key : INFINITY, found[i] = row;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < r.count; i += blockDim.x) {
    double key = measured[i];
    unsigned row = found[i];
    int rank = 0;
    for (int j = 0; j < r.count; j++) rank += measured[j] < key || (measured[j] == key && (found[j] < row || (found[j] == row && j < i)));
    if (rank < k) rows[query * k + rank] = row, keys[query * k + rank] = key;
  }
}
