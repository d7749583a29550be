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

} // namespace rfosr
