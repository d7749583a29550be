// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace rfosr {

constexpr int memory_bursts = 40; // a fingerprint follows drift with about this lag

float dot(const float* first, const float* second, int count);

// The centroids of one transmitter: one for each antenna that looks different. A point is a unit
// embedding followed by measurements, so that both are averaged alike.
class Fingerprints {
public:
    struct Match {
        int index;
        float distance; // one less the cosine
    };

    // Takes one point for each weight. Throws std::invalid_argument if they do not fit.
    Fingerprints(std::vector<float> points, std::vector<float> weights, int dimensions);

    int count() const { return int(d_weights.size()); }
    int width() const { return d_width; }
    int dimensions() const { return d_dimensions; }
    const std::vector<float>& points() const { return d_points; }
    const std::vector<float>& weights() const { return d_weights; }     // bursts behind each
    const std::vector<float>& centroids() const { return d_centroids; } // of unit length

    Match nearest(const float* embedding) const;

    // Moves each centroid towards the points that are nearest to it.
    void learn(const float* points, const std::vector<float>& trust);

    void limit_weights(float most);

    // Forgets a centroid that only one odd burst ever supported.
    void drop_strays();

private:
    void normalise();

    std::vector<float> d_points, d_weights, d_centroids;
    int d_width, d_dimensions;
};

} // namespace rfosr
