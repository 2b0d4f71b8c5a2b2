// Axes, lines and bars. Marks are placed in percentages, so a chart fits any width and its text keeps its size.

import { h, svg } from "../dom.js";
import { decimal } from "../language.js";

// An axis is `{ from, to, ticks: [[value, label]], title }`. `marks` gets the two functions that place a value.
export function chart({ label, x, y, shape = "wide", role = "img" }, marks) {
  const share = (axis, value) => (100 * (value - axis.from)) / (axis.to - axis.from || 1);
  const atX = (value) => `${share(x, value).toFixed(2)}%`;
  const atY = (value) => `${(100 - share(y, value)).toFixed(2)}%`;
  const anchor = (value) => (value === x.from ? "start" : value === x.to ? "end" : "middle");
  const plot = svg(
    "svg",
    { role, "aria-label": label },
    y.ticks.map(([value, text]) => [
      svg("line.grid", { x1: 0, x2: "100%", y1: atY(value), y2: atY(value) }),
      svg("text", { x: -8, y: atY(value), dy: "0.35em", "text-anchor": "end" }, text),
    ]),
    x.ticks.map(([value, text]) => [
      shape === "square" && svg("line.grid", { y1: 0, y2: "100%", x1: atX(value), x2: atX(value) }),
      svg(`text.${anchor(value)}`, { x: atX(value), y: "100%", dy: "1.6em", "text-anchor": anchor(value) }, text),
    ]),
    marks(atX, atY),
  );
  return h(`figure.chart.${shape}`, y.title && h("p.small", y.title), plot, x.title && h("p.small.across", x.title));
}

export const axis = (from, to, steps, format = (value) => decimal(value, 1), title) => ({
  from,
  to,
  title,
  ticks: Array.from({ length: steps + 1 }, (_, step) => from + ((to - from) * step) / steps).map((v) => [v, format(v)]),
});

// `points` are pairs of percentages, as a chart's functions give them.
export function line(points, kind) {
  if (points.length === 1) return svg(`circle.dot.${kind}`, { cx: points[0][0], cy: points[0][1], r: 4 });
  const path = points.map((pair) => pair.map(parseFloat)).join(" ");
  return svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg(`polyline.series.${kind}`, { points: path }));
}

export const legend = (...entries) => h("p.legend", entries.map(([kind, label]) => h(`span.${kind}`, label)));

// Rows of `[label, value, shown]`. Bars share one scale, and a negative one is red.
export function bars(rows, most = Math.max(...rows.map(([, value]) => Math.abs(value)))) {
  const bar = (value) => h(`span.bar.${value < 0 ? "negative" : ""}`, { style: { "--share": Math.abs(value) / (most || 1) } });
  return h("dl.bars", rows.map(([label, value, shown]) => [h("dt", label), h("dd", bar(value), shown ?? decimal(value))]));
}
