// One ring's chapter: its topics, and the scenes under each.

import { h } from "../dom.js";
import { counted, day, period, t } from "../language.js";
import { within } from "../place.js";
import { asOf } from "./as-of.js";
import { disclosure, empty, notes } from "./layout.js";

// A line may begin with a day or a span of days, as the summaries word them in either language.
const DATED = /^(\d{4}-\d\d-\d\d)(?:(?: to |至)(\d{4}-\d\d-\d\d))?\s*[:：·]?\s*(.*)$/s;

export async function chapter(api, ring) {
  const [{ lines, notes: remarks }, spans] = await Promise.all([api.get(`chapters/${ring}`), api.view("scenes", { ring })]);
  const until = asOf() ?? "9999";
  const past = new Map(spans.filter((span) => span.ended_at.slice(0, 10) <= until).map((span) => [span.number, span]));
  const sceneLink = (scene, ...content) => h("a", { href: within(`scene/${scene}`) }, content);

  function topic(head) {
    const told = lines.filter((line) => line.parent === head.line && past.has(line.scene));
    const untold = head.scenes.filter((scene) => past.has(scene) && !told.some((line) => line.scene === scene));
    if (!told.length && !untold.length) return null;
    // A topic's name may come from scenes that lie after the chosen day.
    const isWhole = head.scenes.every((scene) => past.has(scene) || !asOf());
    const chips = untold.map((scene) => sceneLink(scene, day(past.get(scene).started_at)));
    return h(
      "li",
      h("h3", isWhole ? dated(head.text) : t("Under way", "进行中")),
      h("ul", told.map((line) => h("li", sceneLink(line.scene, dated(line.text))))),
      untold.length && disclosure(counted(untold.length, "more scene", "个其他场景"), h("p.chips", chips)),
    );
  }

  const topics = lines.filter((line) => line.parent === null).map(topic).filter(Boolean);
  const none = empty(t("No scene of this ring had ended by then.", "那时这一圈还没有结束的场景。"));
  return [notes(remarks), topics.length ? h("ol.chapter", topics) : none];
}

function dated(text) {
  const [, from, to = from, rest] = text.match(DATED) ?? [];
  return from ? [h("span.when", period(from, to)), " ", h("span", rest)] : h("span", text);
}
