// One ring's chapter: its topics, and the scenes under each.

import { h } from "../dom.js";
import { counted, day, period, t } from "../language.js";
import { within } from "../place.js";
import { disclosure } from "./layout.js";

const sceneLink = (scene, ...content) => h("a", { href: within(`scene/${scene.number}`) }, content);
const dated = (when, text) => [h("span.when", when), " ", h("span", text)];

export function chapter(topics) {
  return h("ol.chapter", topics.map(topic));
}

function topic({ title, scenes }) {
  const told = scenes.flatMap((scene) => scene.lines.map((line, place) => h("li", sceneLink(scene, place ? line : dated(day(scene.started_at), line)))));
  const chips = scenes.filter((scene) => !scene.lines.length).map((scene) => sceneLink(scene, day(scene.started_at)));
  const name = title ?? t("Under way", "进行中");
  return h(
    "li",
    h("h3", dated(period(scenes[0].started_at, scenes.at(-1).started_at), name)),
    h("ul", told),
    chips.length && (told.length ? disclosure(counted(chips.length, "more scene", "个其他场景"), h("p.chips", chips)) : h("p.chips", chips)),
  );
}
