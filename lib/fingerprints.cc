// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/fingerprints.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace rfosr {

float dot(const float* first, const float* second, int count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int n = 0; n < count; ++n)
        sum += first[n] * second[n];
    return sum;
}

Fingerprints::Fingerprints(std::vector<float> points, std::vector<float> weights, int dimensions)
    : d_points(std::move(points)), d_weights(std::move(weights)),
      d_width(int(d_points.size()) / std::max(count(), 1)), d_dimensions(dimensions)
{
    const auto is_finite = [](float value) { return std::isfinite(value); };
    const auto is_weight = [](float value) { return value > 0 && std::isfinite(value); };
    if (dimensions < 1 || dimensions > d_width || d_points.size() != d_weights.size() * d_width ||
        !std::all_of(d_points.begin(), d_points.end(), is_finite) ||
        !std::all_of(d_weights.begin(), d_weights.end(), is_weight))
        throw std::invalid_argument("fingerprints need finite points, each with a positive weight");
    normalise();
}

Fingerprints::Match Fingerprints::nearest(const float* embedding) const
{
    Match best{ 0, INFINITY };
    for (int index = 0; index < count(); ++index) {
        const float distance = 1 - dot(&d_centroids[index * d_dimensions], embedding, d_dimensions);
        if (distance < best.distance)
            best = { index, distance };
    }
    return best;
}

void Fingerprints::learn(const float* points, const std::vector<float>& trust)
{
    for (const float weight : trust) {
        const int index = nearest(points).index;
        const float share = weight / (d_weights[index] += weight);
        float* mean = &d_points[index * d_width];
        for (int n = 0; n < d_width; ++n)
            mean[n] += share * (points[n] - mean[n]);
        points += d_width;
    }
    limit_weights(memory_bursts);
    normalise();
}

void Fingerprints::limit_weights(float most)
{
    for (float& weight : d_weights)
        weight = std::min(weight, most);
}

void Fingerprints::drop_strays()
{
    const float least = std::min(2.f, *std::max_element(d_weights.begin(), d_weights.end()));
    for (int index = count() - 1; index >= 0; --index)
        if (d_weights[index] < least) {
            const auto point = d_points.begin() + index * d_width;
            d_points.erase(point, point + d_width);
            d_weights.erase(d_weights.begin() + index);
        }
    normalise();
}

void Fingerprints::normalise()
{
    d_centroids.resize(d_weights.size() * d_dimensions);
    for (int index = 0; index < count(); ++index) {
        const float* point = &d_points[index * d_width];
        const float scale = 1 / (std::sqrt(dot(point, point, d_dimensions)) + 1e-30f);
        for (int n = 0; n < d_dimensions; ++n)
            d_centroids[index * d_dimensions + n] = point[n] * scale;
    }
}

} // namespace rfosr
