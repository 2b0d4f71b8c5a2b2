// Forgetting. The button that erases is off until the preview has been shown.

import { h } from "../dom.js";
import { counted, number, t } from "../language.js";
import { mayDecide } from "../session.js";
import { term } from "../terms.js";
import { decide } from "./dialog.js";
import { disclosure, field, list, meta } from "./layout.js";
import { region } from "./region.js";

const MOST_LISTED = 100;

// `what` is `{ seqs }` or `{ conversation }`.
export const forgetButton = (api, what, label = t("Forget…", "遗忘…")) =>
  mayDecide() && h("button.plain", { type: "button", onclick: () => forget(api, what) }, label);

function forget(api, what) {
  const preview = region(async () => {
    const erasure = await api.post("forget", { ...what, preview: true });
    confirm.disabled = !erasure.erased;
    return previewOf(erasure);
  });
  const { confirm } = decide({
    title: t("Forget for good?", "永久遗忘？"),
    body: [preview, field(t("Reason, for the log (optional)", "原因（可选，记入日志）"), h("input", { name: "reason" }))],
    verb: t("Erase", "抹除"),
    isDestructive: true,
    async act({ reason }) {
      const { erased } = await api.post("forget", { ...what, reason: reason.trim() || null });
      return t("Erased ", "已抹除 ") + eventCount(erased) + t(".", "。");
    },
  });
  confirm.disabled = true;
}

const eventCount = (count) => counted(count, "event", "条事件");

function previewOf({ erased, events, kept, doubtful }) {
  const [worded, bare] = [events.filter((each) => each.is_line), events.filter((each) => !each.is_line)];
  const personas = new Set(events.map((each) => each.persona));
  const count = eventCount(erased);
  return [
    h("p", t(`This erases ${count}. No backup or restore brings them back.`, `将抹除 ${count}，恢复备份也无法找回。`)),
    personas.size > 1 && h("p.note", t("It reaches these personas: ", "涉及这些人格：") + [...personas].join(", ")),
    affected(worded),
    bare.length && disclosure(t("Only made from those: ", "仅由其派生：") + eventCount(bare.length), affected(bare)),
    doubtful.length && h("p.note", t("These stay, and may still hold it:", "以下内容会保留，其中可能仍含有它：")),
    doubtful.length && affected(doubtful),
    kept.length &&
      disclosure(t("Kept, though they had it in view: ", "见过它但予以保留：") + eventCount(kept.length), affected(kept)),
  ];
}

function affected(events) {
  const rest = number(events.length - MOST_LISTED);
  const draw = (each) => [meta(`#${each.seq}`, each.type, term(each.why)), each.text && h("p.text", each.text)];
  return [
    list(events.slice(0, MOST_LISTED).map(draw)),
    events.length > MOST_LISTED && h("p.small", t(`And ${rest} more.`, `另有 ${rest} 条。`)),
  ];
}
