// SPDX-License-Identifier: GPL-3.0-or-later
// Why a track rang, or why it did not: its CUSUM, and its pulses over the enrolled ones.

function drawTrace(detail, alarm, epoch) {
  const trace = detail.trace.filter(([, statistic]) => statistic != null);
  if (!trace.length) return byId("trace").replaceChildren(quiet("Nothing has been judged yet"));
  const times = extent(
    trace.map(([t]) => t),
    5,
  );
  const highest = Math.max(detail.threshold, ...trace.map(([, statistic]) => statistic));
  const xRange = [Math.max(times[0], 0), times[1]];
  const { root, x, y, left, right, top, bottom } = axes(
    byId("trace"),
    xRange,
    [0, 1.12 * highest],
    (t) => timeText(t, epoch),
  );
  const line = pathOf(trace.map(([t, statistic]) => [x(t), y(statistic)]));
  const tone = toneOf(detail.aircraft);
  const level = y(detail.threshold);
  const onset = alarm && alarm.onset >= xRange[0] && x(alarm.onset);
  filled(root, {}, [
    svg("path", { class: `area ${tone}`, d: `${line}V${bottom}H${x(trace[0][0])}Z` }),
    svg("path", { class: "rule alarm", d: `M${left},${level}H${right}` }),
    svg("text", { class: "note alarm", x: left + 2, y: level - 5 }, "alarm level"),
    onset && svg("path", { class: "rule unjudged", d: `M${onset},${top}V${bottom}` }),
    onset && svg("text", { x: onset - 5, y: (level + bottom) / 2, "text-anchor": "end" }, "onset"),
    svg("path", { class: "series unjudged", d: line }),
    trace.map(([t, statistic, verdict]) =>
      svg("circle", { class: `mark ${verdict}`, cx: x(t), cy: y(statistic), r: 2.5 }),
    ),
  ]);
}

const envelopeOf = ({ time_us, envelope }) => time_us.map((t, i) => [t, envelope[i]]);

/** Off the pulse, phase is only noise. */
const phaseOf = ({ time_us, envelope, phase_rad }) =>
  time_us.map((t, i) => [t, envelope[i] > 0.3 * Math.max(...envelope) ? phase_rad[i] : null]);

function drawPulses(holder, { enrolled = [], latest = [], others }, pointsOf, leastSpan) {
  const known = (pulse) => pointsOf(pulse).filter(([, value]) => value != null);
  const points = [...enrolled, ...latest, ...others].flatMap(known);
  if (!points.length) return holder.replaceChildren(quiet("No pulse to show"));
  const xRange = extent(
    points.map(([t]) => t),
    0.5,
  );
  const yRange = extent([0, ...points.map(([, value]) => 1.05 * value)], leastSpan);
  const { root, x, y } = axes(holder, xRange, yRange, (t) => `${brief(t)} µs`);
  const curve = (pulse, classes) =>
    svg("path", {
      class: `series ${classes}`,
      d: pathOf(known(pulse).map(([t, v]) => [x(t), y(v)])),
    });
  root.append(
    ...enrolled.map((pulse) => curve(pulse, "enrolled")),
    ...others.map((pulse) => curve(pulse, "alarm")),
    ...latest.map((pulse) =>
      curve(
        pulse,
        `${pulse.abnormal ? "abnormal" : "consistent"} ${pulse === latest.at(-1) ? "" : "earlier"}`,
      ),
    ),
  );
}

function drawMeasurements({ enrolled = [], latest = [] }, moved) {
  const holder = byId("measurements");
  if (!latest.length) return holder.replaceChildren();
  const now = latest.at(-1).measurements;
  const cell = (text, tag = "td") => html(tag, { class: "number" }, text);
  const row = (key) => {
    const [name, unit] = nameAndUnit(key);
    const nearest = enrolled
      .map(({ measurements }) => measurements[key])
      .sort((a, b) => Math.abs(a - now[key]) - Math.abs(b - now[key]))[0];
    return html(
      "tr",
      { class: key in moved ? "alarm" : "" },
      html("td", {}, `${name} `, html("small", {}, unit)),
      cell(brief(nearest)),
      cell(brief(now[key])),
    );
  };
  holder.replaceChildren(
    html(
      "table",
      {},
      html("tr", {}, html("th"), cell("enrolled", "th"), cell("latest", "th")),
      Object.keys(now)
        .sort((a, b) => (b in moved) - (a in moved))
        .map(row),
    ),
  );
}

function drawDetail(status, chosen, detail) {
  const title = byId("detail-title");
  byId("figures").hidden = detail?.threshold == null;
  if (!detail) {
    const text = chosen
      ? `${chosen.id} is no longer heard`
      : "Choose an aircraft to see its fingerprint";
    return title.replaceChildren(quiet(text, "span"));
  }
  const { aircraft } = detail;
  const { id } = aircraft.rfosr;
  const facts = [
    aircraft.squawk && `squawk ${aircraft.squawk}`,
    `${whole(aircraft.messages)} bursts`,
    aircraft.rssi != null && `${aircraft.rssi} dBFS`,
    detail.as_it_rang ? "as it was when the alarm rang" : `heard ${aircraft.seen} s ago`,
  ];
  const key = (tone, text) => html("span", {}, html("i", { class: tone }), text);
  title.replaceChildren();
  filled(title, {}, [
    html("b", { class: "address" }, id),
    aircraft.flight,
    badge(toneOf(aircraft)),
    html("span", {}, facts.filter(Boolean).join(" · ")),
    detail.latest &&
      html(
        "span",
        { class: "legend" },
        key("enrolled", "enrolled"),
        key("consistent", "latest bursts that match"),
        key("abnormal", "that do not"),
        detail.others.length > 0 && key("alarm", "the other addresses"),
      ),
  ]);
  if (detail.threshold == null) return;

  const alarm = status.alarms.find(({ incident, ids, cleared }) =>
    detail.as_it_rang ? incident === chosen.incident : cleared == null && ids.includes(id),
  );
  drawTrace(detail, alarm, status.health.epoch);
  drawPulses(byId("envelope"), detail, envelopeOf, 1);
  drawPulses(byId("phase"), detail, phaseOf, 0.6);
  drawMeasurements(detail, alarm?.moved ?? {});
}
