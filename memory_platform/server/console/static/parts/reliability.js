// How often forecasts came true, against how likely they were said to be.

import { h, svg } from "../dom.js";
import { decimal, number, percent, t } from "../language.js";
import { term } from "../terms.js";
import { axis, chart } from "./charts.js";
import { disclosure, table } from "./layout.js";

export function reliability({ by_probability: bins, by_band, by_type, by_tag, needed }) {
  const most = Math.max(...bins.map((bin) => bin.resolved));
  const x = axis(0, 1, 4, percent, t("stated probability", "给出的概率"));
  const y = axis(0, 1, 4, percent, t("↑ came true", "↑ 应验比例"));
  const plot = chart({ label: t("Reliability plot", "可靠性图"), x, y, shape: "square" }, (atX, atY) => [
    svg("line.guide", { x1: atX(0), y1: atY(0), x2: atX(1), y2: atY(1) }),
    bins.map((bin) => {
      const [cx, r] = [atX(bin.mean_probability), 4 + 6 * Math.sqrt(bin.resolved / most)];
      const title = svg("title", `${percent(bin.mean_probability)} → ${percent(bin.observed)} (${bin.resolved})`);
      return [
        svg("line.interval", { x1: cx, x2: cx, y1: atY(bin.low), y2: atY(bin.high) }),
        svg("circle.dot.solid", { cx, cy: atY(bin.observed), r }, title),
      ];
    }),
  ]);
  const named = (groups) => groups.map((group) => ({ ...group, name: term(group.name) }));
  const labels = [t("Group", "分组"), t("Resolved", "已判定"), t("Stated", "给出"), t("Came true", "应验"), "Brier"];
  const row = (each) => [each.name, number(each.resolved), percent(each.mean_probability), percent(each.observed), decimal(each.brier)];
  return [
    plot,
    h("p.small", t("On the diagonal, it is as right as it is sure. Bars are 95% intervals.", "落在对角线上，说明把握与准确度相符。竖线为 95% 区间。")),
    needed && h("p.note", t(`It takes ${needed} more outcomes before these figures mean much.`, `还需 ${needed} 个结果，这些数字才有意义。`)),
    disclosure(t("As a table", "表格"), table(labels, [...bins, ...named(by_band), ...named(by_type), ...by_tag].map(row))),
  ];
}
