// SPDX-License-Identifier: GPL-3.0-or-later
// Every node is made here, and strings become text nodes: outside text is never parsed as markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const quiet = (text, tag = "p") => html(tag, { class: "quiet" }, text);

const toneOf = ({ rfosr }) => (rfosr.alarm ? "alarm" : (rfosr.verdict ?? "unjudged"));

const badge = (tone) => tone !== "unjudged" && html("span", { class: `badge ${tone}` }, tone);

const whole = (value) =>
  typeof value === "number" ? Math.round(value).toLocaleString("en") : (value ?? "");

const brief = (value) => (value == null ? "–" : String(Number(value.toPrecision(3))));

const UNITS = { khz: "kHz", hz: "Hz", db: "dB", ns: "ns", us: "µs", rad: "rad", ppm: "ppm" };

/** A measurement's name in words, and the unit with which it ends. */
function nameAndUnit(key) {
  const words = key.split("_");
  const unit = UNITS[words.at(-1)];
  return [(unit ? words.slice(0, -1) : words).join(" "), unit ?? ""];
}

/** UTC where the source has a clock, else time since its first sample. */
function timeText(t, epoch) {
  if (epoch) return new Date((epoch + t) * 1000).toISOString().slice(11, 19);
  return `${Math.floor(t / 60)}:${String(Math.floor(t % 60)).padStart(2, "0")}`;
}
