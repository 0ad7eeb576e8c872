// Copies and checks of rows that are on the device.
#include "rows.cuh"

// Copies the listed rows, in float64.
KERNEL(gather_rows, 256, 1, Rows rows, const int64_t* list, int64_t count, double* out) {
  for (int64_t i = thread_in_grid(); i < count * rows.cols; i += threads_in_grid())
    out[i] = rows.at(list[i / rows.cols] * rows.cols + i % rows.cols);
}

// Copies the listed rows as they are, by 32-bit words.
KERNEL(take_rows, 256, 1, const uint32_t* from, int64_t row_words, const int64_t* list, int64_t count, uint32_t* to) {
  for (int64_t i = thread_in_grid(); i < count * row_words; i += threads_in_grid()) to[i] = from[list[i / row_words] * row_words + i % row_words];
}

// Lowers *first to the index of the first value that is NaN or past the limit.
KERNEL(find_unusable, 256, 1, Rows rows, double limit, u64* first) {
  for (int64_t i = thread_in_grid(); i < rows.count * rows.cols; i += threads_in_grid()) {
    if (!(fabs(rows.at(i)) <= limit)) {
      atomicMin(first, u64(i));
      return;
    }
  }
}
