// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

#include <pybind11/stl.h>
#include <rfosr/follower.h>

namespace rfosr::bindings {
namespace {

std::vector<float> to_vector(const Array<float>& values)
{
    return { values.data(), values.data() + values.size() };
}

py::array_t<float> copied(const std::vector<float>& values)
{
    return py::array_t<float>(py::ssize_t(values.size()), values.data());
}

py::array_t<float> copied(const std::vector<float>& values, int rows)
{
    return py::array_t<float>({ rows, int(values.size()) / std::max(rows, 1) }, values.data());
}

// One batch of bursts on its way through their tracks' followers.
class Hearing {
public:
    Hearing(py::list names, Array<float> embeddings, Array<float> measurements, Array<double> times,
            Array<double> spreads, Array<double> snr_db)
        : judgements(py::ssize_t(names.size())), d_names(names), d_embeddings(embeddings),
          d_measurements(measurements), d_times(times), d_spreads(spreads), d_snr_db(snr_db)
    {
        for (py::ssize_t rows : { embeddings.shape(0), measurements.shape(0), times.size(),
                                  spreads.size(), snr_db.size() })
            if (rows != judgements.size() || embeddings.ndim() != 2 || measurements.ndim() != 2)
                throw py::value_error("the columns do not match each other");
        std::fill_n(judgements.mutable_data(), judgements.size(), Judgement{});
    }

    // Judges bursts until one needs the caller, and says which and why. None is the end.
    std::optional<std::pair<py::ssize_t, const char*>>
    resume(py::dict tracks, SiteCalibration& site, int era, double last_check, double check_s)
    {
        for (; d_next < judgements.size(); ++d_next) {
            const double since_check = d_times.data()[d_next] - last_check;
            if (!(since_check >= 0 && since_check < check_s))
                return { { d_next, "site_check" } };
            const py::object name = d_names[d_next];
            if (py::len(name) == 0 || !load(d_next))
                continue;
            if (!tracks.contains(name))
                return { { d_next, "admission" } };
            Follower& track = tracks[name].cast<Follower&>();
            const Judgement& judgement = judgements.mutable_data()[d_next] =
                track.judge(d_seen, site, era);
            if (judgement.needs_inquiry || track.can_enrol())
                return { { d_next++, judgement.needs_inquiry ? "inquiry" : "enrolment" } };
        }
        return {};
    }

    py::array_t<Judgement> judgements;

private:
    bool load(py::ssize_t index)
    {
        d_seen.point.clear();
        for (const Array<float>* part : { &d_embeddings, &d_measurements }) {
            const float* row = part->data() + index * part->shape(1);
            d_seen.point.insert(d_seen.point.end(), row, row + part->shape(1));
        }
        d_seen.dimensions = int(d_embeddings.shape(1));
        d_seen.time = d_times.data()[index];
        d_seen.spread = d_spreads.data()[index];
        d_seen.snr_db = d_snr_db.data()[index];
        return d_seen.prepare();
    }

    py::list d_names;
    Array<float> d_embeddings, d_measurements;
    Array<double> d_times, d_spreads, d_snr_db;
    py::ssize_t d_next = 0;
    Sighting d_seen{};
};

void bind_fingerprints(py::module_& module)
{
    using Prints = Fingerprints;
    py::class_<Prints, std::shared_ptr<Prints>>(module, "Fingerprints")
        .def(py::init([](const Array<float>& points, const Array<float>& weights, int dimensions) {
            return Prints(to_vector(points), to_vector(weights), dimensions);
        }))
        .def_property_readonly("dimensions", &Prints::dimensions)
        .def_property_readonly("weights", [](Prints& all) { return copied(all.weights()); })
        .def_property_readonly("points",
                               [](Prints& all) { return copied(all.points(), all.count()); })
        .def_property_readonly("centroids",
                               [](Prints& all) { return copied(all.centroids(), all.count()); });
}

} // namespace

void bind_follower(py::module_& module)
{
    PYBIND11_NUMPY_DTYPE(Judgement, verdict, distance, evidence, needs_inquiry);
    module.attr("NEW_VISIT_S") = new_visit_s;
    bind_fingerprints(module);
    py::class_<SiteCalibration>(module, "SiteCalibration")
        .def(py::init())
        .def_readwrite("corrections", &SiteCalibration::corrections)
        .def_readwrite("cut_offs", &SiteCalibration::cut_offs);
    py::class_<Follower>(module, "Follower")
        .def(py::init())
        .def("start_enrolling", &Follower::start_enrolling)
        .def("finish_enrolling", &Follower::finish_enrolling)
        .def("loosen", &Follower::loosen)
        .def("set_scale", &Follower::set_scale)
        .def("lessons",
             [](const Follower& track) {
                 return py::make_tuple(copied(track.lessons.points, track.lessons.count()),
                                       copied(track.lessons.spreads));
             })
        .def_readwrite("last_seen", &Follower::last_seen)
        .def_readwrite("era", &Follower::era)
        .def_readwrite("bursts", &Follower::bursts)
        .def_readwrite("current", &Follower::current)
        .def_readwrite("challenger", &Follower::challenger)
        .def_readwrite("log_scale", &Follower::log_scale)
        .def_readwrite("typical_distance", &Follower::typical_distance)
        .def_readwrite("suspicion", &Follower::suspicion)
        .def_readonly("is_enrolling", &Follower::is_enrolling)
        .def_readonly("suspect_since", &Follower::suspect_since)
        .def_property_readonly("latest", [](const Follower& track) { return copied(track.latest); })
        .def_property(
            "scatter", [](const Follower& track) { return copied(track.scatter); },
            [](Follower& track, const Array<float>& values) { track.scatter = to_vector(values); });
    py::class_<Hearing>(module, "Hearing")
        .def(py::init<py::list, Array<float>, Array<float>, Array<double>, Array<double>,
                      Array<double>>())
        .def("resume", &Hearing::resume)
        .def_readonly("judgements", &Hearing::judgements);
}

} // namespace rfosr::bindings
