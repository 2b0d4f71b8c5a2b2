// Memories by valence and arousal. The arrow keys walk through them in the order of time.

import { fill, h, svg } from "../dom.js";
import { counted, decimal, number, t } from "../language.js";
import { axis, chart, legend } from "./charts.js";
import { list } from "./layout.js";
import { memoryItem } from "./memory.js";

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const MOST_JOINED = 4;

export function plane({ total, points, edges }, mood) {
  const bySeq = new Map(points.map((point) => [point.seq, point]));
  const detail = h("div.picked", { "aria-live": "polite" });
  const lifted = svg("g.lifted");
  let place, picked;

  const edgeLine = (edge) => {
    const [[x1, y1], [x2, y2]] = [edge.from_seq, edge.to_seq].map((seq) => place(bySeq.get(seq)));
    return svg("line.edge", { x1, y1, x2, y2, "stroke-width": 0.5 + 1.5 * edge.weight });
  };
  const circle = (selector, point, r, more) => svg(selector, { cx: place(point)[0], cy: place(point)[1], r, ...more });
  const dot = (point) => circle(`circle.dot.${point.valence < 0 ? "down" : "up"}`, point, 4.5, { onclick: () => pick(point) });

  function pick(point) {
    picked = point;
    const own = edges.filter((edge) => [edge.from_seq, edge.to_seq].includes(point.seq)).sort((a, b) => b.weight - a.weight);
    const other = (edge) => bySeq.get(edge.from_seq === point.seq ? edge.to_seq : edge.from_seq);
    const item = (each, label) => memoryItem({ ...each, kind: "message" }, label);
    const weight = (edge) => `${t("weight", "权重")} ${decimal(edge.weight)}`;
    fill(lifted, own.map(edgeLine), own.map((edge) => circle("circle.halo", other(edge), 5)), circle("circle.halo", point, 9));
    fill(
      detail,
      h("div.card", item(point, `v ${decimal(point.valence)}, a ${decimal(point.arousal)}`)),
      h("h3", own.length ? t("Joined to", "相连的记忆") : t("No edges among those shown", "在所示记忆中没有连边")),
      list(own.slice(0, MOST_JOINED).map((edge) => item(other(edge), weight(edge)))),
    );
  }

  function onkeydown(event) {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    pick(points.at((points.indexOf(picked) + STEPS[event.key]) % points.length));
  }

  const label = t("Memories by valence and arousal. Use the arrow keys.", "按效价和唤醒度排布的记忆。可用方向键切换。");
  const x = axis(-1, 1, 4, undefined, t("unpleasant ← valence → pleasant", "不快 ← 效价 → 愉快"));
  const y = axis(0, 1, 2, undefined, t("↑ arousal", "↑ 唤醒度"));
  const figure = chart({ label, x, y, shape: "square" }, (atX, atY) => {
    place = (point) => [atX(point.valence), atY(point.arousal)];
    return [edges.map(edgeLine), points.map(dot), lifted, circle("circle.rest", mood.layers.temperament, 12), circle("circle.now", mood, 7)];
  });
  const joined = new Set(edges.flatMap((edge) => [edge.from_seq, edge.to_seq]));
  const strength = (point) => Math.abs(point.valence) + point.arousal + 2 * joined.has(point.seq);
  pick(points.reduce((best, point) => (strength(point) > strength(best) ? point : best)));
  const [shown, all, joins] = [number(points.length), number(total), counted(edges.length, "edge", "条连边")];
  return h(
    "div.columns.uneven",
    h(
      "div",
      h("div.plane", { tabindex: 0, role: "application", "aria-label": label, onkeydown }, figure),
      legend(["up", t("pleasant", "愉快")], ["down", t("unpleasant", "不快")], ["now", t("the mood", "当时的心境")], ["rest", t("where it rests", "静息点")]),
      h("p.small", t(`${shown} of ${all} memories, and ${joins}.`, `${all} 条记忆中的 ${shown} 条，${joins}。`)),
    ),
    detail,
  );
}
