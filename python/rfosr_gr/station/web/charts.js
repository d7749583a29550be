// SPDX-License-Identifier: GPL-3.0-or-later

/** The 1, 2 or 5 times a power of ten that cuts `span` into at most `count` parts. */
function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => factor * power * count >= span);
}

function ticks([low, high], count) {
  const step = roundStep(high - low, count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function extent(values, leastSpan) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const missing = Math.max(leastSpan - (high - low), 0) / 2;
  return [low - missing, high + missing];
}

const pathOf = (points) => points.map(([x, y], i) => `${i ? "L" : "M"}${x},${y}`).join("");

/** Fill `holder` with empty axes, and give their scales and the element to draw in. */
function axes(holder, xRange, yRange, xText) {
  const { clientWidth: width, clientHeight: height } = holder;
  const [left, right, top, bottom] = [32, width - 12, 12, height - 20];
  const scale =
    ([low, high], from, to) =>
    (value) =>
      from + ((value - low) / (high - low)) * (to - from);
  const [x, y] = [scale(xRange, left, right), scale(yRange, bottom, top)];
  const root = svg(
    "svg",
    { width, height, role: "img" },
    ticks(yRange, 5).flatMap((value) => [
      svg("path", { class: "grid", d: `M${left},${y(value)}H${right}` }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, brief(value)),
    ]),
    ticks(xRange, Math.max(width / 60, 2)).map((value) =>
      svg("text", { x: x(value), y: height - 4, "text-anchor": "middle" }, xText(value)),
    ),
  );
  holder.replaceChildren(root);
  return { root, x, y, left, right, top, bottom };
}
