// How the kernels of a table read it: the twins of ops.Operand and ops.Keys.
#pragma once

#include "../internal/input/rows.cuh"

enum TimePart : int64_t { kWhole, kYear, kMonth, kDay, kWeekday, kHour, kMinute };  // as ops.Part

DEVICE int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

// A part of a time in the proleptic Gregorian calendar. Days are counted in eras of 400 years from 1 March of the
// year 0, which puts each leap day last in its year (Hinnant's civil_from_days).
DEVICE_CALL int64_t part_of_time(double v, TimePart part) {
  int64_t seconds = int64_t(floor(lesser(greater(v, -1e14), 1e14))), days = floor_div(seconds, 86400);
  int in_day = int(seconds - days * 86400);
  if (part == kHour) return in_day / 3600;
  if (part == kMinute) return in_day / 60 % 60;
  if (part == kWeekday) return days + 3 - 7 * floor_div(days + 3, 7);
  int64_t era = floor_div(days + 719468, 146097);
  int in_era = int(days + 719468 - era * 146097);
  int year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
  int in_year = in_era - (365 * year + year / 4 - year / 100), from_march = (5 * in_year + 2) / 153;
  if (part == kDay) return in_year - (153 * from_march + 2) / 5 + 1;
  if (part == kMonth) return (from_march + 2) % 12 + 1;
  return era * 400 + year + (from_march >= 10);
}

struct Operand {
  int64_t col;
  TimePart part;
  double marker;  // a value that is missing too, in the precision of the rows, or NaN

  DEVICE double raw(const Rows& x, int64_t row) const {
    double v = x.at(row * x.cols + col);
    return v == marker ? double(NAN) : v;
  }

  // That part of a raw value. NaN stays, and -0 becomes 0.
  DEVICE double of(double v) const { return part == kWhole || v != v ? v + 0.0 : double(part_of_time(v, part)); }
};

// A value's slot among count sorted keys: its position, or count if it is missing, or count + 1 if it is unknown.
DEVICE int64_t key_slot(const double* keys, int64_t count, double v) {
  if (v != v) return count;
  if (v >= 0 && v < double(count) && keys[int64_t(v)] == v) return int64_t(v);
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    int64_t middle = (low + high) / 2;
    if (keys[middle] < v)
      low = middle + 1;
    else
      high = middle;
  }
  return low < count && keys[low] == v ? low : count + 1;
}

// Gives each thread one of count tasks, and the rows slice, slice + slices, and so on. Adjacent threads then read and
// write adjacent columns, and a task's parameters stay in registers.
struct Share {
  int64_t count, slices;

  DEVICE int64_t task() const { return thread_in_grid() % count; }
  DEVICE int64_t slice() const { return thread_in_grid() / count; }
  DEVICE bool in_range() const { return slice() < slices; }
};
