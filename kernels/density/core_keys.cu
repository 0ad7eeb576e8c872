// Core distances for any MinSamples, with no list of neighbours: selection by histogram, through a kd-tree.
//
// A query knows an interval (low, high] that holds its k-th least key. Each pass over the tree counts the keys inside it
// in a few equal bins, and the bin that holds the k-th becomes the next interval. Both ends are keys that were seen,
// so round-off in the bins' edges does not matter, and rows that tie with the upper end are never visited.
#include "../knn/tree.cuh"

struct CoreKeyTask {
  double* core_keys;  // by row
  int64_t k;          // counting the row itself

  static constexpr int kBins = 16;

  struct Selection : Reach {
    double low, high;  // low is negative until a pass has run to its end
    double scale;      // bins for each unit of key
    int row;
    int top;    // the highest bin that may hold the k-th key
    int total;  // of the keys counted up to that bin, with those below the interval
  };

  DEVICE bool is_active(int) const { return true; }
  DEVICE bool exits_early() const { return false; }
  DEVICE int component_of(int row) const { return row; }
  DEVICE bool allows(const Selection&, double) const { return true; }
  DEVICE void refresh(Selection&) const {}

  DEVICE void start(Selection& s, int row) const {
    s.row = row, s.component = kNoComponent, s.low = -1, s.high = INFINITY;
    start_pass(s);
  }

  DEVICE void offer(Selection& s, int, double key) const {
    if (key > s.low) {
      int bin = lesser<double>((key - greater(s.low, 0.0)) * s.scale, s.top);
      count(bin)++, greatest(bin) = greater(greatest(bin), key);
    }
    if (++s.total < k) return;
    for (; s.total - count(s.top) >= k; s.top--) s.total -= count(s.top);
    s.limit = s.high = greatest(s.top);
    // If the interval was far too wide, as the first always is, it is cheaper to start again than to finish.
    if (s.top == 0 && s.low < 0) s.close();
  }

  // Narrows the interval after a pass, and reports whether the k-th key is still unknown.
  DEVICE bool narrow(Selection& s) const {
    if (s.total < k || (s.total == k && s.open()) || s.high == 0) {
      s.total = 0, s.close();
      return false;
    }
    for (int bin = 0; bin < s.top; bin++) s.low = greater(s.low, greatest(bin));
    start_pass(s);
    return true;
  }

  DEVICE void finish(const Selection& s, bool) const { core_keys[s.row] = s.high; }

 private:
  DEVICE static int& count(int bin) {
    __shared__ int counts[kBins][kWalkThreads];
    return counts[bin][threadIdx.x];
  }

  DEVICE static double& greatest(int bin) {
    __shared__ double keys[kBins][kWalkThreads];
    return keys[bin][threadIdx.x];
  }

  DEVICE static void start_pass(Selection& s) {
    s.limit = s.high, s.tie_row = 0, s.top = kBins - 1, s.total = 0;
    s.scale = lesser(kBins / (s.high - greater(s.low, 0.0)), 1e308);
    for (int bin = 0; bin < kBins; bin++) count(bin) = 0, greatest(bin) = -1;
  }
};

DEVICE bool search_again(const CoreKeyTask& task, CoreKeyTask::Selection& s) { return task.narrow(s); }

#define WALK_KERNEL(name, absolute)                                                                  \
  KERNEL(name, kWalkThreads, 4, Tree tree, CoreKeyTask task, int64_t first) {                        \
    walk_for_leaf<absolute, CoreKeyTask::Selection>(tree, tree, task, first + thread_in_grid());     \
  }
WALK_KERNEL(select_core_keys_squared, false)
WALK_KERNEL(select_core_keys_absolute, true)
