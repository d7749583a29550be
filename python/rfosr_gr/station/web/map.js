// SPDX-License-Identifier: GPL-3.0-or-later
// Claimed positions on range rings, round the antenna if its place is known.

const PLANE =
  "M0-9 1.6-6.5V-2.5L9 2.5V4.3L1.6 2V5.5L3.8 7.5V9L0 8-3.8 9V7.5L-1.6 5.5V2L-9 4.3V2.5L-1.6-2.5V-6.5Z";
const LABEL_WIDTH = 66;
const LABEL_HEIGHT = 13;

const eastOf = (longitude, origin) => ((longitude - origin + 540) % 360) - 180;

/** The middle of the traffic, in steps of half a degree so that the plot keeps still. */
function middleOf(placed) {
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  return ["lat", "lon"].map((key) => Math.round(2 * median(placed.map((a) => a[key]))) / 2);
}

function drawMap(status, chosenId, choose) {
  const holder = byId("map");
  const placed = status.aircraft.filter((aircraft) => aircraft.lat != null);
  if (!placed.length) return holder.replaceChildren(quiet("No position has been heard yet"));

  const [latitude, longitude] = status.site ?? middleOf(placed);
  const miles = (lat, lon) => [
    60 * eastOf(lon, longitude) * Math.cos((lat * Math.PI) / 180),
    60 * (lat - latitude),
  ];
  // One far-off claim must not shrink the rest to a dot; it is held at the edge.
  const ranges = placed.map(({ lat, lon }) => Math.hypot(...miles(lat, lon))).sort((a, b) => a - b);
  const wanted = Math.max(Math.min(ranges.at(-1), 3 * ranges[ranges.length >> 1]), 10);
  const ringStep = roundStep(wanted, 5);
  const reach = Math.ceil((2 * wanted) / ringStep) * (ringStep / 2);
  const { clientWidth: width, clientHeight: height } = holder;
  const pixelsPerMile = (Math.min(width, height) / 2 - 12) / reach;
  const within = (value, size) => Math.min(Math.max(value, 12), size - 12);
  const project = (lat, lon) => {
    const [east, north] = miles(lat, lon);
    return [
      within(width / 2 + east * pixelsPerMile, width),
      within(height / 2 - north * pixelsPerMile, height),
    ];
  };

  const rings = [1, 2, 3, 4, 5, 6, 7].flatMap((ring) => {
    const r = ring * ringStep * pixelsPerMile;
    return [
      svg("circle", { class: "grid", cx: width / 2, cy: height / 2, r }),
      r < height / 2 - 14 &&
        svg("text", { x: width / 2 + 4, y: height / 2 + r + 12 }, `${ring * ringStep} NM`),
    ];
  });
  const spots = placed.map(({ lat, lon }) => project(lat, lon));
  const labelled = [];
  const takeRoom = (x, y) => {
    const isBeside = ([u, v]) => Math.abs(v - y) < LABEL_HEIGHT && Math.abs(u - x) < LABEL_WIDTH;
    const isTaken = labelled.some(isBeside) || spots.some((spot) => spot[0] > x && isBeside(spot));
    return !isTaken && labelled.push([x, y]);
  };
  const plane = (aircraft) => {
    const { id, alarm } = aircraft.rfosr;
    const [x, y] = project(aircraft.lat, aircraft.lon);
    const standsOut = alarm || id === chosenId;
    const label = aircraft.flight?.trim() || id;
    const trail = (status.trails[id] ?? []).map((place) => project(...place));
    return svg(
      "g",
      {
        class: `plane ${toneOf(aircraft)} ${id === chosenId ? "chosen" : ""}`,
        onpointerdown: () => choose(id),
      },
      svg("title", {}, `${id} ${label}`),
      svg("path", { class: "series earlier", d: pathOf([...trail, [x, y]]) }),
      svg("circle", { cx: x, cy: y, r: 15, ...(standsOut ? { class: "halo" } : { opacity: 0 }) }),
      aircraft.track == null
        ? svg("circle", { class: "mark", cx: x, cy: y, r: 4 })
        : svg("path", {
            class: "mark",
            d: PLANE,
            transform: `translate(${x} ${y}) rotate(${aircraft.track})`,
          }),
      (standsOut || takeRoom(x, y)) &&
        svg("text", { x: x + (standsOut ? 19 : 12), y: y + 4 }, label),
    );
  };
  const centre = `${status.site ? "antenna" : "centre"} ${latitude.toFixed(2)}°, ${longitude.toFixed(2)}°`;
  holder.replaceChildren(
    svg(
      "svg",
      { width, height, role: "img" },
      svg("path", { class: "grid", d: `M${width / 2},0V${height}M0,${height / 2}H${width}` }),
      rings,
      svg("text", { x: width / 2 + 5, y: 12 }, "N"),
      svg("text", { x: 14, y: height - 10 }, centre),
      placed.sort((a, b) => a.rfosr.alarm - b.rfosr.alarm).map(plane),
    ),
  );
}
