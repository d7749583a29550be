// SPDX-License-Identifier: GPL-3.0-or-later
// The page's state, its lists, and where its data come from: the station, or a report's own copy.

const POLL_MS = 1000;
const SHOWN_IDS = 12;
const COMPARED_IDS = 4;
const URGENCY = { alarm: 0, abnormal: 1 };
const KINDS = {
  takeover: ["Takeover", "Another transmitter is using this address."],
  shared_transmitter: ["Shared transmitter", "One transmitter is using all these addresses."],
  unknown_transmitter: ["Unknown transmitter", "This is none of the enrolled transmitters."],
};

const report = JSON.parse(byId("report").textContent);
const rows = new Map();
let status = null;
let chosen = null;
let drawnLog = "";

async function fetchJson(path) {
  const reply = await fetch(path, { signal: AbortSignal.timeout(5000) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

function loadDetail({ id, incident }) {
  if (!report)
    return fetchJson(`api/track?${new URLSearchParams({ id, incident: incident ?? "" })}`);
  const details = [...(report.incidents[incident] ?? []), ...report.tracks];
  return details.find(({ aircraft }) => aircraft.rfosr.id === id);
}

/** With the fingerprints of the addresses that share its transmitter, whose likeness is the alarm. */
async function loadWithOthers({ id, incident }) {
  const group = status.alarms.find(
    ({ kind, ids }) => kind === "shared_transmitter" && ids.includes(id),
  );
  const others = (group?.ids ?? []).filter((other) => other !== id).slice(0, COMPARED_IDS);
  const [detail, ...rest] = await Promise.all(
    [id, ...others].map((id) => loadDetail({ id, incident })),
  );
  return detail && { ...detail, others: rest.flatMap((other) => other?.enrolled ?? []) };
}

function setBanner(tone, text) {
  const banner = byId("banner");
  banner.className = tone;
  if (banner.textContent !== text) banner.textContent = text;
  document.title = `${text} · RFOSR ${report ? "report" : "station"}`;
}

function drawHeader() {
  const { health, alarms, threshold } = status;
  const count = report
    ? status.alarm_count
    : alarms.filter(({ cleared }) => cleared == null).length;
  const isDown = ["silent", "absent"].includes(health.state);
  if (count) setBanner("alarm", `${count} alarm${count > 1 ? "s" : ""}`);
  else if (isDown) setBanner("abnormal", `The radio is ${health.state}`);
  else if (threshold == null) setBanner("unjudged", "Decoding only");
  else setBanner("consistent", report ? "No alarm" : "No open alarm");

  const { troubles, settings } = health;
  const clipped = (100 * health.clipped) / Math.max(health.bursts, 1);
  const facts = [
    ["Receiver", health.state, isDown ? "alarm" : health.state === "ended" ? "" : "consistent"],
    [health.epoch ? "UTC" : "Time", timeText(health.now, health.epoch)],
    ["Rate", `${brief(health.sample_rate / 1e6)} MS/s`],
    settings.gain != null && ["Gain", `${brief(settings.gain)} dB`],
    ["Bursts", whole(health.bursts)],
    ["Per second", whole(health.bursts_per_s), troubles.quiet && "abnormal"],
    ["Gaps", whole(health.gaps), health.recent_gaps && "abnormal"],
    ["Dropped", whole(health.dropped), troubles.overload && "abnormal"],
    ["Clipped", `${clipped.toFixed(1)}%`, troubles.clipping && "abnormal"],
  ];
  byId("source").textContent = byId("source").title = health.source;
  byId("health").replaceChildren(
    ...facts
      .filter(Boolean)
      .map(([name, value, tone]) =>
        html("div", { class: tone || "" }, html("dt", {}, name), html("dd", {}, value)),
      ),
  );
  byId("troubles").replaceChildren(...Object.values(troubles).map((text) => html("li", {}, text)));
}

/** Rows last between polls, so that a click or the keyboard's focus is not lost. */
function rowFor(aircraft) {
  const { id, statistic, snr_db } = aircraft.rfosr;
  if (!rows.has(id)) {
    const cells = ["", "number", "number", "number", "", ""].map((name) =>
      html("td", { class: name }),
    );
    const address = html("td", {}, html("button", { class: "address" }, id));
    rows.set(id, html("tr", { onclick: () => choose(id) }, address, cells));
  }
  const row = rows.get(id);
  const share = Math.min((statistic ?? 0) / status.threshold, 1);
  const contents = [
    aircraft.flight,
    whole(aircraft.alt_baro),
    whole(aircraft.gs),
    whole(snr_db),
    status.threshold &&
      html("div", { class: "meter" }, html("div", { style: `width:${100 * share}%` })),
    badge(toneOf(aircraft)),
  ];
  contents.forEach((content, index) => row.cells[index + 1].replaceChildren(content || ""));
  row.className = `${toneOf(aircraft)} ${id === chosen?.id ? "chosen" : ""}`;
  return row;
}

function drawTable() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const urgency = (aircraft) => URGENCY[toneOf(aircraft)] ?? 2;
  const shown = status.aircraft
    .filter(({ hex, flight = "" }) => `${hex} ${flight.toLowerCase()}`.includes(wanted))
    .sort((a, b) => urgency(a) - urgency(b) || (a.hex < b.hex ? -1 : 1))
    .map(rowFor);
  const kept = new Set(shown);
  for (const [id, row] of rows) {
    if (kept.has(row)) continue;
    row.remove();
    rows.delete(id);
  }
  const body = byId("rows");
  shown.forEach(
    (row, index) => body.rows[index] === row || body.insertBefore(row, body.rows[index] ?? null),
  );
  byId("count").textContent = status.aircraft.length;
}

function alarmItem({ kind, ids, incident, t, onset, cleared, moved = {}, evidence }) {
  const [title, meaning] = KINDS[kind] ?? [kind, ""];
  const when = (time) => timeText(time, status.health.epoch);
  const changes = Object.entries(moved).map(([key, change]) => {
    const [name, unit] = nameAndUnit(key);
    return `${name} ${change > 0 ? "+" : ""}${brief(change)}\u00a0${unit}`.trim();
  });
  const opener = (id) =>
    html("button", { class: "address", onclick: () => choose(id, incident) }, id);
  return html(
    "li",
    { class: cleared == null ? "alarm" : "unjudged" },
    html("h3", {}, title, html("small", {}, when(t))),
    ids.slice(0, SHOWN_IDS).map(opener),
    ids.length > SHOWN_IDS && quiet(`and ${ids.length - SHOWN_IDS} more`, "span"),
    html("p", {}, meaning),
    quiet(`Began at ${when(onset)}${cleared == null ? "" : `, all clear at ${when(cleared)}`}.`),
    changes.length > 0 && quiet(`Moved: ${changes.join(", ")}.`),
    evidence && quiet(`Saved as ${evidence}`),
  );
}

function drawLog() {
  const { alarms, notices, health } = status;
  const log = JSON.stringify([alarms, notices]);
  if (log === drawnLog) return;
  drawnLog = log;
  byId("alarm-count").textContent = status.alarm_count || "";
  byId("alarms").replaceChildren(
    ...(alarms.length ? alarms.map(alarmItem) : [quiet("None so far", "li")]),
  );
  byId("notices").replaceChildren(
    ...notices.map(({ t, text }) => quiet(`${timeText(t, health.epoch)}\u2003${text}`, "li")),
  );
}

async function draw() {
  // Until the user chooses, the page shows the newest alarm, or else some aircraft.
  if (!chosen?.isByUser) {
    const alarm = status.alarms.find(({ ids }) => ids.length);
    const first =
      status.aircraft.find(({ rfosr }) => rfosr.id === chosen?.id) ?? status.aircraft[0];
    chosen = alarm
      ? { id: alarm.ids[0], incident: alarm.incident }
      : first && { id: first.rfosr.id };
  }
  drawHeader();
  drawTable();
  drawLog();
  drawMap(status, chosen?.id, choose);
  const asked = chosen;
  const detail = asked && (await loadWithOthers(asked));
  if (asked === chosen) drawDetail(status, chosen, detail);
}

function choose(id, incident) {
  chosen = { id, incident, isByUser: true };
  draw();
}

async function poll() {
  try {
    status = report?.status ?? (await fetchJson("api/status"));
    await draw();
    document.body.className = "";
  } catch (error) {
    console.error(error);
    document.body.className = "stale";
    setBanner("abnormal", "No answer from the station");
  }
  if (!report) setTimeout(poll, POLL_MS);
}

byId("filter").addEventListener("input", () => status && drawTable());
addEventListener("resize", () => status && draw());
poll();
