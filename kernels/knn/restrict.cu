// Filtered search, by a view of the index in which the rows that are not allowed are padding. The search's own kernels
// then need no test of the filter.
#include "search.cuh"

// Fills the slot_rows, next_copies and biases of a view of the index. allowed has a bit for each row of the whole index.
KERNEL(restrict_index, 256, 1, Index index, const uint64_t* allowed, Index view) {
  auto is_allowed = [&](int64_t row) { return (allowed[(index.first + row) / 64] >> (index.first + row) % 64 & 1) != 0; };
  auto first_allowed_copy = [&](int row) {
    while (row >= 0 && !is_allowed(row)) row = index.next_copy(row);
    return row;
  };
  grid_stride(ceil_div(index.slots.count, kCenterGroup) * kCenterGroup, [&](int64_t slot) {
    int row = first_allowed_copy(index.row_in(slot));
    view.slot_rows[slot] = row, view.slots.bias[slot] = row < 0 ? kNeverWins : index.slots.bias[slot];
  });
  grid_stride(index.next_copies ? index.rows.count : 0, [&](int64_t row) {
    view.next_copies[row] = is_allowed(row) ? first_allowed_copy(index.next_copies[row]) : -1;
  });
}
