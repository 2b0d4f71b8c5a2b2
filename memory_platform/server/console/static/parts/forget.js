// Forgetting. The button that erases is off until the preview has been shown, and each erasure leaves a receipt.

import { h } from "../dom.js";
import { counted, day, number, t } from "../language.js";
import { keep, kept, mayDecide } from "../session.js";
import { eventName, term } from "../terms.js";
import { decide } from "./dialog.js";
import { download } from "./download.js";
import { disclosure, empty, field, list, meta } from "./layout.js";
import { pagedList, region } from "./region.js";

const LINES_A_PAGE = 30;
const NOTHING = { erased: 0, events: [], kept: [], doubtful: [] };

export const forgetButton = (api, what, label = t("Forget…", "遗忘…")) =>
  mayDecide() && h("button.plain", { type: "button", onclick: () => forget(api, what) }, label);

// `what` is `{ seqs }`, `{ conversation }` or `{ about }`. With `about`, the persona's `name` lets its lines be spared.
export function forget(api, what, name) {
  // The lines that were found for a subject, and those in doubt. Each tick is previewed, since a line takes others along.
  const [found, doubtful, ticked] = [new Map(), new Map(), new Set()];
  let previewed = null;

  function request() {
    const isWhole = [...found.keys()].every((seq) => ticked.has(seq));
    return isWhole ? { ...what, also: [...ticked].filter((seq) => !found.has(seq)) } : { seqs: [...ticked] };
  }

  function choose(seq, isChosen) {
    if (isChosen) ticked.add(seq);
    else ticked.delete(seq);
    confirm.disabled = true;
    preview.reload();
  }

  const preview = region(async () => {
    const asked = request();
    const erasure = asked.seqs?.length === 0 ? NOTHING : await api.post("forget", { ...asked, preview: true });
    if (JSON.stringify(asked) !== JSON.stringify(request())) return null;
    const lines = erasure.events.filter((each) => each.is_line);
    const isFound = (each) => !previewed && what.about && each.why === "chosen" && each.persona === name;
    for (const each of lines.filter(isFound)) {
      found.set(each.seq, each);
      ticked.add(each.seq);
    }
    for (const each of erasure.doubtful) if (!found.has(each.seq)) doubtful.set(each.seq, each);
    previewed = { ...asked, seen: lines.map((each) => [each.persona, each.seq]) };
    confirm.disabled = !erasure.erased;
    const boxes = (events, remark) => events.size && [h("p.note", remark), list([...events.values()].map((each) => choice(each, ticked, choose)))];
    return [
      previewOf(erasure, ticked, boxes(found, t("These seem to tell of it. Untick any that doesn't:", "以下内容似乎与它有关，无关的请取消勾选："))),
      boxes(doubtful, t("These stay unless you tick them, and may still hold it:", "以下内容可能仍含有它，勾选后才会抹除：")),
    ];
  });
  const { confirm } = decide({
    title: what.about ? t(`Forget “${what.about}” for good?`, `永久遗忘“${what.about}”？`) : t("Forget for good?", "永久遗忘？"),
    body: [preview, field(t("Reason, for the log (optional)", "原因（可选，记入日志）"), h("input", { name: "reason" }))],
    verb: t("Erase", "抹除"),
    isDestructive: true,
    async act({ reason }) {
      const { erased, receipt } = await api.decide("forget", { ...previewed, reason: reason.trim() || null });
      if (receipt) keep(`receipts:${api.id}`, [receipt, ...receiptsOf(api)]);
      return [t("Erased ", "已抹除 ") + eventCount(erased) + t(". ", "。"), receipt && receiptButton(receipt)];
    },
  });
  confirm.disabled = true;
}

export const receiptsOf = (api) => kept(`receipts:${api.id}`) ?? [];

export function receiptButton(receipt) {
  const onclick = () => download(`receipt-${receipt.id}.json`, JSON.stringify(receipt, null, 2), "application/json");
  return h("button", { type: "button", onclick }, t("Download the receipt", "下载回执"));
}

export const eventCount = (count) => counted(count, "event", "条事件");

// By what people call them, with how many there are of each.
export function kindsOf(counts) {
  const byName = new Map();
  for (const [type, count] of counts) byName.set(eventName(type), (byName.get(eventName(type)) ?? 0) + count);
  return [...byName].map(([name, count]) => `${name} × ${number(count)}`).join(t(", ", "、"));
}

function previewOf({ erased, events, kept: spared }, ticked, boxes) {
  if (!erased) return [empty(t("Nothing would be erased.", "没有会被抹除的内容。")), boxes];
  const lines = events.filter((each) => each.is_line && !ticked.has(each.seq));
  const made = events.filter((each) => !each.is_line);
  const personas = new Set(events.map((each) => each.persona));
  const count = eventCount(erased);
  return [
    h("p", t(`This erases ${count}. No backup or restore brings them back.`, `将抹除 ${count}，恢复备份也无法找回。`)),
    personas.size > 1 && h("p.note", t("It reaches these personas: ", "涉及这些人格：") + [...personas].join(", ")),
    boxes,
    boxes && lines.length && h("p.note", t("These go with the ticked ones:", "以下内容会随勾选的内容一并抹除：")),
    affected(lines),
    made.length && h("p.small", t("With what was made from them: ", "连同由此派生的："), kindsOf(made.map((each) => [each.type, 1]))),
    spared.length && disclosure(t("Kept, though they had it in view: ", "见过它但予以保留：") + eventCount(spared.length), affected(spared)),
  ];
}

const line = (each) => [
  meta(each.speaker && h("strong", each.speaker), each.at && day(each.at), eventName(each.type), `#${each.seq}`, each.why !== "chosen" && term(each.why)),
  each.text && h("p.text", each.text),
];

function affected(events) {
  const from = (start) => ({ items: events.slice(start, start + LINES_A_PAGE), next: start + LINES_A_PAGE < events.length ? start + LINES_A_PAGE : null });
  return pagedList(from(0), from, line);
}

function choice(each, ticked, choose) {
  const onchange = ({ target }) => choose(each.seq, target.checked);
  return h("label.choice", h("input", { id: `tick-${each.seq}`, type: "checkbox", checked: ticked.has(each.seq), onchange }), h("div", line(each)));
}
