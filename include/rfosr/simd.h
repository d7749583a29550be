// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>

// Compiles a function for AVX-512, AVX2 and the baseline, and picks one when the library loads.
// 64-bit ARM always has NEON, so it needs no dispatch.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define RFOSR_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define RFOSR_VECTORISED
#endif

namespace rfosr {

using Sample = std::complex<float>;

constexpr float pi = 3.14159265358979f;

inline float power(Sample x) { return x.real() * x.real() + x.imag() * x.imag(); }

// std::abs guards against overflow, at ten times the cost.
inline float magnitude(Sample x) { return std::sqrt(power(x)); }

inline Sample unit(Sample x) { return x * (1 / (magnitude(x) + 1e-30f)); }

// The sum of term(index) over a count that is a multiple of 8. In a short loop, an OpenMP reduction
// spends longer on adding up its lanes than on the terms.
template <typename Term>
[[gnu::always_inline]] inline float sum_in_eights(int count, Term term)
{
    float lanes[8] = {};
    for (int first = 0; first < count; first += 8)
#pragma omp simd
        for (int lane = 0; lane < 8; ++lane)
            lanes[lane] += term(first + lane);
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

} // namespace rfosr
