// The rings as the cross-section of a tree. The more messages a ring holds, the wider it is.

import { svg } from "../dom.js";

const RADIUS = 186;
const PITH = 7;
const STEPS = 96;
const GRAIN_GAP = 5.5;
const LABEL_ANGLE = -0.62;
const LABEL_ROOM = 13;

// Each outline follows the one inside it, with a slow wobble of its own. It depends only on the radius.
function point(radius, angle) {
  const depth = radius / RADIUS;
  const wobble =
    0.028 * Math.sin(2 * angle + 0.6 + depth) +
    0.02 * Math.sin(3 * angle + 2 - 2.2 * depth) +
    0.009 * Math.sin(5 * angle + 5 * depth) +
    0.004 * Math.sin(11 * angle - 7 * depth);
  const [reach, lean] = [radius * (1 + wobble), 14 * (1 - depth)];
  return [reach * Math.cos(angle) - lean, reach * Math.sin(angle) + lean / 2];
}

function outline(radius, roughness = 0) {
  const points = Array.from({ length: STEPS }, (_, step) =>
    point(radius + roughness * Math.sin(step * step * 1.7), (2 * Math.PI * step) / STEPS),
  );
  return `M${points.map((each) => each.map((value) => value.toFixed(1))).join("L")}Z`;
}

// `share` is how much of the full radius it takes.
export function tree(grown, { share, chosen, href }) {
  const unit = (share * (RADIUS - PITH)) / grown.reduce((sum, ring) => sum + Math.sqrt(ring.messages), 0);
  const isOpen = grown.at(-1)?.provisional;
  const [rings, labels] = [[], []];
  let outer = PITH;
  for (const ring of grown) {
    const [inner, width] = [outer, unit * Math.sqrt(ring.messages)];
    outer += width;
    const state = ring.ring === chosen ? "chosen" : "";
    const attributes = { href: href(ring.ring), tabindex: -1, "data-ring": ring.ring, style: { "--age": 1 - outer / RADIUS } };
    rings.push(svg(`a.ring.${state}`, attributes, svg("title", `${ring.ring}. ${ring.stage}`), wood(inner, outer, ring.scenes)));
    const [x, y] = point(inner + width / 2, LABEL_ANGLE);
    if (width >= LABEL_ROOM) labels.push(svg(`text.ring-number.${state}`, { x, y }, String(ring.ring)));
  }
  return svg(
    "svg.tree",
    { viewBox: "-210 -210 420 420", "aria-hidden": "true" },
    (outer < RADIUS - 1 || !rings.length) && [0.35, 0.68, 1].map((depth) => svg("path.later", { d: outline(depth * RADIUS) })),
    rings.length && svg("path.bark", { d: outline(outer + 8, 1.1) }),
    rings,
    isOpen && rings.length && svg("path.growing", { d: outline(outer + 1.5) }),
    svg("path.pith", { d: outline(PITH) }),
    labels,
  );
}

// Grain crowds towards the end of a ring, as late wood does.
function wood(inner, outer, scenes) {
  const width = outer - inner;
  const lines = Math.min(2 * scenes + 2, Math.floor(width / GRAIN_GAP));
  const grain = Array.from({ length: lines }, (_, line) => outline(inner + width * ((line + 1) / (lines + 1)) ** 0.72));
  const late = Math.min(2.6, width / 3);
  return [
    svg("path.wood", { d: outline(outer) + outline(inner) }),
    lines && svg("path.grain", { d: grain.join("") }),
    svg("path.late", { d: outline(outer - late / 2), "stroke-width": late }),
  ];
}
