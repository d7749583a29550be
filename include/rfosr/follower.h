// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <rfosr/calibration.h>
#include <rfosr/fingerprints.h>

#include <cmath>
#include <cstdint>
#include <memory>

namespace rfosr {

constexpr int enrolment_bursts = 10;
constexpr double new_visit_s = 1200; // long enough to land and switch to the other transponder

struct Sighting {
    std::vector<float> point; // the embedding, then the measurements
    int dimensions;           // of the embedding
    double time;
    double spread; // the distance that the model expects, or NaN
    double snr_db;

    // Scales the embedding to unit length. Returns whether the burst is fit to be judged.
    bool prepare();
};

enum class Verdict : std::uint8_t { unreliable, learning, consistent, abnormal };

struct Judgement {
    Verdict verdict = Verdict::unreliable;
    double distance = NAN;
    double evidence = NAN;      // in nats
    bool needs_inquiry = false; // it added to a suspicion that is serious, and still new
};

// Bursts yet to be learnt from.
struct Lessons {
    std::vector<float> points, spreads, distances;

    int count() const { return int(spreads.size()); }
    void add(const std::vector<float>& point, double spread, double distance);
    void clear();
};

// The recursion that every burst of one track goes through: it is held against the fingerprints,
// moves the suspicion, and is learnt from if it can be trusted. The caller does the enrolling.
class Follower {
public:
    // `site_era` counts changes of the receiver. Throws std::invalid_argument for a sighting of
    // another size than the track's.
    Judgement judge(const Sighting& seen, SiteCalibration& site, int site_era);

    void start_enrolling();
    bool can_enrol() const { return is_enrolling && lessons.count() >= enrolment_bursts; }
    void finish_enrolling();

    // After a silence the channel has moved on, so the next bursts count for more than the last.
    void loosen();

    // The track's own distances, over those that the model and the site expect.
    void set_scale(double ratio);

    double last_seen = 0;
    int era = 0; // when it was enrolled
    std::int64_t bursts = 0;
    std::shared_ptr<Fingerprints> current;
    std::shared_ptr<Fingerprints> challenger; // the mean of the bursts that made it suspect
    std::vector<float> scatter;               // of each measurement
    double log_scale = 0, typical_distance = 0;

    // Of this visit only.
    bool is_enrolling = true;
    double suspicion = 0; // a CUSUM of the evidence
    double suspect_since = 0;
    std::vector<float> latest; // the last burst's point
    Lessons lessons;

private:
    void visit(const Sighting& seen, int site_era);
    bool suspect(double evidence);
    void trust(double spread, double distance);
    void learn();
    double distance_to_recent() const;

    int d_experience = 0;        // bursts learnt from
    std::vector<float> d_recent; // embeddings of the latest trusted bursts, in a ring
    std::size_t d_remembered = 0;
};

} // namespace rfosr
