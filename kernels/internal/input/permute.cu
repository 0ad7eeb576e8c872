// The shuffle of permutation importance.
#include "../launch/device.cuh"

// Copies rows by 32-bit words. Those from first_word up to end_word of row r come from row list[r].
KERNEL(permute_columns, 256, 1, const uint32_t* from, int64_t row_words, int64_t first_word, int64_t end_word, const int64_t* list,
       int64_t count, uint32_t* to) {
  for (int64_t i = thread_in_grid(); i < count * row_words; i += threads_in_grid()) {
    int64_t row = i / row_words, word = i % row_words;
    to[i] = from[(word >= first_word && word < end_word ? list[row] : row) * row_words + word];
  }
}
