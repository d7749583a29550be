// SPDX-License-Identifier: GPL-3.0-or-later
#include <rfosr/follower.h>

#include <algorithm>
#include <stdexcept>

namespace rfosr {
namespace {

constexpr double min_snr_db = 8;
constexpr float max_measurement = 1e12f; // so that no sum of them overflows
constexpr double default_spread = 0.05, least_spread = 1e-5, most_spread = 1e3;
constexpr double silence_s = 20;
constexpr double least_distance = 1e-7;
constexpr double recent_weight = 2; // a lone burst is a worse reference than a centroid
constexpr int lesson_bursts = 12, recent_bursts = 32;
// A calm spell must not leave a track too strict for a rough one.
constexpr double least_log_scale = 0, most_log_scale = 2;
// In nats. The first is less than one plainly abnormal burst gives.
constexpr double slight_suspicion = 1.5, serious_suspicion = 5, most_suspicion = 30;

} // namespace

bool Sighting::prepare()
{
    const float length = std::sqrt(dot(point.data(), point.data(), dimensions));
    if (!(length > 0) || !std::isfinite(length) || snr_db < min_snr_db)
        return false;
    for (int n = 0; n < dimensions; ++n)
        point[n] /= length;
    spread = std::isnan(spread) ? default_spread : std::clamp(spread, least_spread, most_spread);
    return std::all_of(point.begin() + dimensions, point.end(),
                       [](float value) { return std::abs(value) < max_measurement; });
}

void Lessons::add(const std::vector<float>& point, double spread, double distance)
{
    points.insert(points.end(), point.begin(), point.end());
    spreads.push_back(float(spread));
    distances.push_back(float(distance));
}

void Lessons::clear()
{
    for (auto* column : { &points, &spreads, &distances })
        column->clear();
}

Judgement Follower::judge(const Sighting& seen, SiteCalibration& site, int site_era)
{
    visit(seen, site_era);
    const int bin = snr_bin(seen.snr_db);
    const double spread = seen.spread * site.factor(bin, is_enrolling ? 0 : d_experience);
    if (is_enrolling)
        lessons.add(latest, spread, 0);
    if (!current)
        return { Verdict::learning };

    const double distance =
        std::max<double>(current->nearest(latest.data()).distance, least_distance);
    const double site_log_ratio = std::log(distance / spread);
    const double log_ratio = site_log_ratio - log_scale;
    double excess = log_ratio - site.cut_offs[bin];
    if (is_enrolling)
        return { excess <= 0 ? Verdict::consistent : Verdict::learning, distance };

    if (excess > -1) { // echoes change gradually, and a takeover at once
        const double nearest = std::max(recent_weight * distance_to_recent(), least_distance);
        excess += std::min(std::log(nearest / distance), 0.0);
    }
    const double evidence = evidence_for(excess);
    if (suspicion < serious_suspicion && d_experience >= settled_bursts)
        site.observe(bin, site_log_ratio, log_ratio);
    const bool needs_inquiry = (evidence > 0 || suspicion > 0) && suspect(evidence);
    if (excess <= 0 && suspicion < serious_suspicion)
        trust(spread, distance);
    return { excess > 0 ? Verdict::abnormal : Verdict::consistent, distance, evidence,
             needs_inquiry };
}

void Follower::visit(const Sighting& seen, int site_era)
{
    const std::size_t width = seen.point.size();
    const auto fits = [&](const std::shared_ptr<Fingerprints>& known) {
        return !known || (known->width() == int(width) && known->dimensions() == seen.dimensions);
    };
    if (!fits(current) || !fits(challenger) || (!latest.empty() && latest.size() != width) ||
        (current && scatter.size() != width - seen.dimensions))
        throw std::invalid_argument("the embedding or the measurements have changed in size");

    const double silence = seen.time - last_seen;
    if (silence > new_visit_s || (!is_enrolling && (era != site_era || !current)))
        start_enrolling();
    else if (silence > silence_s)
        loosen();
    last_seen = seen.time;
    latest = seen.point;
    ++bursts;
}

bool Follower::suspect(double evidence)
{
    const double before = suspicion;
    suspicion = std::clamp(before + evidence, 0.0, most_suspicion);
    if (before == 0 || suspicion == 0) {
        suspect_since = last_seen;
        challenger.reset();
    }
    if (evidence <= 0)
        return false;
    if (challenger)
        challenger->learn(latest.data(), { 1 });
    else
        challenger =
            std::make_shared<Fingerprints>(latest, std::vector{ 1.f }, current->dimensions());
    if (suspicion < serious_suspicion)
        return false;
    lessons.clear(); // what led up to this may be the spoofer's too
    return before < most_suspicion - serious_suspicion; // beyond that, the alarm is long out
}

// A consistent burst is learnt from once suspicion has all but gone.
void Follower::trust(double spread, double distance)
{
    if (lessons.count() < memory_bursts)
        lessons.add(latest, spread, distance);
    if (suspicion > slight_suspicion)
        return;
    const std::size_t dimensions = current->dimensions();
    const std::size_t place = d_remembered++ % recent_bursts * dimensions;
    d_recent.resize(std::max(d_recent.size(), place + dimensions));
    std::copy_n(latest.begin(), dimensions, &d_recent[place]);
    if (lessons.count() >= std::min(lesson_bursts, 2 + d_experience / 3))
        learn();
}

void Follower::learn()
{
    const int count = lessons.count(), width = current->width(), dimensions = current->dimensions();
    const double share = double(count) / (d_experience + enrolment_bursts + count);
    double distance = 0, ratio = 0, precision = 0; // each a mean
    for (float& value : scatter)
        value *= float(1 - share);
    for (int index = 0; index < count; ++index) {
        distance += lessons.distances[index] / double(count);
        ratio += lessons.distances[index] / lessons.spreads[index] / double(count);
        precision += 1 / lessons.spreads[index] / double(count);
        const float* point = &lessons.points[index * width];
        const float* mean = &current->points()[current->nearest(point).index * width];
        for (int n = dimensions; n < width; ++n)
            scatter[n - dimensions] += float(share / count) * std::abs(point[n] - mean[n]);
    }
    typical_distance += share * (distance - typical_distance);
    set_scale((1 - share) * std::exp(log_scale) + share * ratio);

    std::vector<float> trusts(count);
    for (int index = 0; index < count; ++index)
        trusts[index] = float(1 / (lessons.spreads[index] * precision));
    current->learn(lessons.points.data(), trusts);
    lessons.clear();
    d_experience = std::min(d_experience + count, 4 * memory_bursts);
    if (d_experience > 3 * memory_bursts)
        current->drop_strays();
}

double Follower::distance_to_recent() const
{
    const int dimensions = current->dimensions();
    float least = INFINITY;
    for (std::size_t place = 0; place + dimensions <= d_recent.size(); place += dimensions)
        least = std::min(least, 1 - dot(&d_recent[place], latest.data(), dimensions));
    return least;
}

void Follower::start_enrolling()
{
    is_enrolling = true;
    suspicion = 0;
    challenger.reset();
    lessons.clear();
}

void Follower::finish_enrolling()
{
    is_enrolling = false;
    d_experience = lessons.count();
    lessons.clear();
    d_recent.clear();
    d_remembered = 0;
}

void Follower::loosen()
{
    if (current)
        current->limit_weights(enrolment_bursts / 2.f);
    d_experience = 0;
}

void Follower::set_scale(double ratio)
{
    log_scale = std::clamp(std::log(ratio), least_log_scale, most_log_scale);
}

} // namespace rfosr
