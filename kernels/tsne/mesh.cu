// The repulsion of all pairs on an ops.Mesh. A block transforms one line of the grid in shared memory.
//
// The FFT is radix-2 and in place, so it leaves its frequencies in bit-reversed order, which is how the inverse takes them. Two real
// rows are transformed as one complex row. The spectrum of a real row is conjugate-symmetric, so only the frequencies up to half the
// period get a column: those at the even places, and last the one at place 1.
#include "points.cuh"

constexpr int kThreads = 256;
constexpr int kLineThreads = 512;

struct alignas(8) Complex {
  float re, im;
};

// An ops.Mesh, with its arrays.
struct Mesh {
  double origin_x, origin_y, spacing, density, reach, floor, baseline, gain, ripple, cross_ripple;
  int64_t nodes_x, nodes_y, period_x, period_y;
  const float* twiddles;    // of Complex
  const float* sharpening;
  u64* charges;      // nodes_y rows, half of period_x apart. They are zero between steps
  float* potential;  // likewise laid out
  float* columns;    // period_x / 2 + 1 columns of Complex, period_y apart: the rows' spectra, transposed
  float* spectrum;   // of the similarity, which is real; likewise laid out

  DEVICE int stride() const { return period_x / 2; }
  DEVICE Complex* column(int c) const { return reinterpret_cast<Complex*>(columns) + c * period_y; }
  DEVICE int place_of(int column) const { return column == stride() ? 1 : 2 * column; }

  // What is convolved, between the first node and another.
  DEVICE float similarity(int x, int y) const {
    x = lesser<int>(x, period_x - x), y = lesser<int>(y, period_y - y);
    float square = x * x + y * y;
    return times(float(reach) - square, float(floor)) / (1 + times(times(spacing, spacing), square));
  }

  // Visits each butterfly of a stage, with its two values and its twiddle factor.
  template <class Butterfly>
  DEVICE void stage(Complex* line, int length, int half, Butterfly butterfly) const {
    for (int i = threadIdx.x; i < length / 2; i += blockDim.x) {
      int j = i & (half - 1);
      butterfly(line[2 * i - j], line[2 * i - j + half], reinterpret_cast<const Complex*>(twiddles)[half + j]);
    }
    __syncthreads();
  }

  // The FFT, by decimation in frequency.
  DEVICE void transform(Complex* line, int length) const {
    __syncthreads();
    for (int half = length / 2; half > 0; half /= 2)
      stage(line, length, half, [](Complex& upper, Complex& lower, Complex w) {
        Complex a = upper, b = lower, d = {a.re - b.re, a.im - b.im};
        upper = {a.re + b.re, a.im + b.im}, lower = {times(d.re, w.re) - times(d.im, w.im), times(d.re, w.im) + times(d.im, w.re)};
      });
  }

  // The inverse, times the length, by decimation in time.
  DEVICE void transform_back(Complex* line, int length) const {
    __syncthreads();
    for (int half = 1; half < length; half *= 2)
      stage(line, length, half, [](Complex& upper, Complex& lower, Complex w) {
        Complex a = upper, b = lower, t = {times(b.re, w.re) + times(b.im, w.im), times(b.im, w.re) - times(b.re, w.im)};
        upper = {a.re + t.re, a.im + t.im}, lower = {a.re - t.re, a.im - t.im};
      });
  }
};

// The place of the negated frequency, in bit-reversed order.
DEVICE int mirror(int place) { return place < 2 ? place : place ^ ((1 << (31 - __clz(place))) - 1); }

// The cubic B-splines of four consecutive nodes at one coordinate, and their derivatives.
struct Splines {
  int first;
  float weights[4], slopes[4];
  float ripple, ripple_slope;  // as rippleShape in fallback/tsne gives them

  DEVICE Splines(float coordinate, float origin, float density) {
    float place = times(coordinate - origin, density);
    first = int(place);
    float f = place - float(first), g = 1 - f, ff = times(f, f), gg = times(g, g);
    weights[0] = times(times(gg, g), 1.0f / 6), weights[1] = 2.0f / 3 - times(ff, 1 - times(f, 0.5f));
    weights[3] = times(times(ff, f), 1.0f / 6), weights[2] = 2.0f / 3 - times(gg, 1 - times(g, 0.5f));
    slopes[0] = times(gg, -0.5f), slopes[1] = times(f, times(f, 1.5f) - 2);
    slopes[3] = times(ff, 0.5f), slopes[2] = times(g, 2 - times(g, 1.5f));
    ripple = times(times(f, g), times(f, g)), ripple_slope = times(times(f, g), g - f);
  }
};

DEVICE float dot(const float* a, const float* b) { return (times(a[0], b[0]) + times(a[1], b[1])) + (times(a[2], b[2]) + times(a[3], b[3])); }

// A quad takes a point, and each of its threads a column, so that their atomics fall on adjacent nodes.
KERNEL(tsne_spread, kThreads, 1, Mesh mesh, const float* positions, int64_t vertices) {
  constexpr float kChargeScale = 1 << 24;  // ops.ChargeScale
  grid_stride(4 * vertices, [&](int64_t i) {
    Point<2> point = reinterpret_cast<const Point<2>*>(positions)[i / 4];
    Splines x(point.at[0], mesh.origin_x, mesh.density), y(point.at[1], mesh.origin_y, mesh.density);
    int column = lane_in_quad();
    float weight = column == 0 ? x.weights[0] : column == 1 ? x.weights[1] : column == 2 ? x.weights[2] : x.weights[3];
#pragma unroll
    for (int row = 0; row < 4; row++)
      atomicAdd(&mesh.charges[(y.first + row) * mesh.stride() + x.first + column], u64(int(times(times(y.weights[row], weight), kChargeScale))));
  });
}

// Transforms two rows of the charges, which it clears, or else of the similarity. It writes twice their spectra.
KERNEL(tsne_transform_rows, kLineThreads, 1, Mesh mesh, int64_t of_similarity) {
  Complex* line = dynamic_shared<Complex>();
  int y = 2 * blockIdx.x;
  for (int x = threadIdx.x; x < mesh.period_x; x += blockDim.x) {
    Complex value = {0, 0};
    if (of_similarity) {
      value = {mesh.similarity(x, y), mesh.similarity(x, y + 1)};
    } else if (x < mesh.nodes_x) {
      u64* charges = mesh.charges + y * mesh.stride() + x;
      value = {float(int64_t(charges[0])), float(int64_t(charges[mesh.stride()]))};
      charges[0] = charges[mesh.stride()] = 0;
    }
    line[x] = value;
  }
  mesh.transform(line, mesh.period_x);
  for (int c = threadIdx.x; c <= mesh.stride(); c += blockDim.x) {
    Complex p = line[mesh.place_of(c)], q = line[mirror(mesh.place_of(c))];
    *reinterpret_cast<float4*>(mesh.column(c) + y) = {p.re + q.re, p.im - q.im, p.im + q.im, q.re - p.re};
  }
}

// Convolves a column of the charges; or of the similarity, only finds the spectrum.
KERNEL(tsne_transform_columns, kLineThreads, 1, Mesh mesh, int64_t of_similarity) {
  Complex *line = dynamic_shared<Complex>(), *column = mesh.column(blockIdx.x);
  float* spectrum = mesh.spectrum + blockIdx.x * mesh.period_y;
  int length = mesh.period_y, rows = of_similarity ? length : mesh.nodes_y;
  for (int y = threadIdx.x; y < length; y += blockDim.x) line[y] = y < rows ? column[y] : Complex{0, 0};
  mesh.transform(line, length);
  if (of_similarity) {
    float gain = times(mesh.gain, mesh.sharpening[mesh.place_of(blockIdx.x)]);
    for (int y = threadIdx.x; y < length; y += blockDim.x) spectrum[y] = times(times(line[y].re, mesh.sharpening[y]), gain);
    return;
  }
  for (int y = threadIdx.x; y < length; y += blockDim.x) line[y] = {times(line[y].re, spectrum[y]), times(line[y].im, spectrum[y])};
  mesh.transform_back(line, length);
  for (int y = threadIdx.x; y < rows; y += blockDim.x) column[y] = line[y];
}

// Turns the convolved spectra of two rows into their potential.
KERNEL(tsne_potential, kLineThreads, 1, Mesh mesh) {
  Complex* line = dynamic_shared<Complex>();
  int y = 2 * blockIdx.x;
  for (int c = threadIdx.x; c <= mesh.stride(); c += blockDim.x) {
    float4 both = *reinterpret_cast<const float4*>(mesh.column(c) + y);
    line[mirror(mesh.place_of(c))] = {both.x + both.w, both.z - both.y};
    line[mesh.place_of(c)] = {both.x - both.w, both.y + both.z};
  }
  mesh.transform_back(line, mesh.period_x);
  for (int x = threadIdx.x; x < mesh.nodes_x; x += blockDim.x)
    mesh.potential[y * mesh.stride() + x] = line[x].re, mesh.potential[(y + 1) * mesh.stride() + x] = line[x].im;
}

// Writes each point's repulsion, and adds its similarity to the total.
KERNEL(tsne_interpolate, kThreads, 1, Mesh mesh, const float* positions, int64_t vertices, double similarity_scale, float* repulsion, u64* similarity) {
  int64_t total = 0;
  grid_stride(vertices, [&](int64_t v) {
    Point<2> point = reinterpret_cast<const Point<2>*>(positions)[v];
    Splines x(point.at[0], mesh.origin_x, mesh.density), y(point.at[1], mesh.origin_y, mesh.density);
    float values[4], along_x[4], spacing = mesh.spacing, factor = times(spacing, -0.5f);
#pragma unroll
    for (int row = 0; row < 4; row++) {
      const float* nodes = mesh.potential + (y.first + row) * mesh.stride() + x.first;
      values[row] = dot(x.weights, nodes), along_x[row] = dot(x.slopes, nodes);
    }
    float ripple = mesh.ripple, ripple_x = ripple + times(mesh.cross_ripple, y.ripple), ripple_y = ripple + times(mesh.cross_ripple, x.ripple);
    float slope_x = dot(y.weights, along_x) - times(ripple_x, x.ripple_slope), slope_y = dot(y.slopes, values) - times(ripple_y, y.ripple_slope);
    float potential = dot(y.weights, values) - (times(ripple_x, x.ripple) + times(ripple, y.ripple));
    reinterpret_cast<Point<2>*>(repulsion)[v] = {{times(slope_x, factor), times(slope_y, factor)}};
    total += int64_t(times(fmaxf(times(potential, times(spacing, spacing)) + float(mesh.baseline), 0), float(similarity_scale)));
  });
  add_to_total(similarity, total);
}
