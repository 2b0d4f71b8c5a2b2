import { send } from "../api.js";
import { asOf } from "../calendar.js";
import { fill, h } from "../dom.js";
import { counted, moment, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { decide } from "../parts/dialog.js";
import { download } from "../parts/download.js";
import { eventCount, forget, kindsOf, receiptButton, receiptsOf } from "../parts/forget.js";
import { actions, badge, choices, columns, definitions, disclosure, empty, heading, list, meta, notes, section } from "../parts/layout.js";
import { memoryItem } from "../parts/memory.js";
import { failure, region } from "../parts/region.js";
import { mayDecide } from "../session.js";

const origins = () => ({
  words: t("the user asked", "用户要求的"),
  model: t("the user asked, as the model read it", "模型判断是用户要求的"),
  caller: t("an admin or an app asked", "管理员或应用要求的"),
  doubt: t("it may give away something that was erased", "可能泄露已抹除的内容"),
});

export default function privacy({ api, persona }) {
  const title = heading(t("Privacy", "隐私"), t("Hand over what is held, and take away what shouldn't be.", "导出保存的内容，抹除不该保留的内容。"));
  if (!mayDecide()) return [title, empty(t("Only admins can see this.", "仅管理员可见。"), "memory-platform console")];
  if (asOf()) return [title, notYet(t("An export or an erasure covers all days, so this page has no past.", "导出和抹除涵盖所有日期，因此此页没有过去的状态。"))];
  return [
    title,
    columns(
      section(t("Find and erase a subject", "查找并抹除某个话题"), t("Nothing is erased until you have seen the lines.", "看过相关内容并确认之后才会抹除。"), subjectForm(api, persona)),
      section(t("Export", "导出"), t("The document is for the user to read. The pack is the whole log, for another installation.", "文档供用户阅读。数据包是完整的日志，可导入另一处安装。"), region(() => exports(api, persona))),
    ),
    section(t("Left alone", "不再提起"), t("These are in no prompt and are never recalled, but they aren't erased.", "这些内容不会进入提示词，也不会被想起，但没有被抹除。"), region(() => matters(api))),
    section(t("Receipts", "回执"), t("Of the erasures made in this tab. The audit store keeps them all.", "本标签页中抹除操作的回执。审计存储里保存着全部回执。"), receipts(api)),
  ];
}

function subjectForm(api, persona) {
  const label = t("A subject, such as “my PIN”", "话题，例如“我的密码”");
  const subject = h("input", { id: "about", type: "search", required: true, autocomplete: "off", "aria-label": label, placeholder: label });

  function onsubmit(event) {
    event.preventDefault();
    if (subject.value.trim()) forget(api, { about: subject.value }, persona.name);
  }

  return h("form.search", { onsubmit }, subject, h("button.primary", t("Find…", "查找…")));
}

async function exports(api, persona) {
  const { speakers } = await api.view("user");
  const options = [["", t("everyone", "所有人")], ...speakers.map((each) => [each, each])];
  const whose = choices({ id: "whose", "aria-label": t("Speaker", "说话人"), hidden: speakers.length < 2 }, options);
  const trouble = h("div");

  async function saveDocument() {
    const held = await api.get("held", { speaker: whose.value });
    download(`${whose.value || persona.name}.md`, held.text, "text/markdown");
    return notes(held.notes);
  }

  async function savePack() {
    download(`${persona.name}.zip`, await (await send("GET", `${api.base}/pack`)).blob(), "application/zip");
  }

  function button(label, save) {
    async function onclick({ target }) {
      target.disabled = true;
      fill(trouble, h("p.loading", { role: "status" }, t("Working…", "处理中…")));
      fill(trouble, await save().catch(failure));
      target.disabled = false;
    }
    return h("button", { onclick }, label);
  }

  return [actions(whose, button(t("Download what is held", "下载保存的内容"), saveDocument), button(t("Download the pack", "下载数据包"), savePack)), trouble];
}

async function matters(api) {
  const { matters: all } = await api.get("left-alone");
  if (!all.length) return empty(t("Nobody has asked for anything to be left alone.", "还没有人要求不再提起什么。"));
  return h("div.cards", all.toReversed().map((matter) => matterCard(api, matter)));
}

function matterCard(api, { id, at, origin, request, memories }) {
  const seqs = [request, ...memories].filter(Boolean).map((each) => each.seq);
  const undo = () =>
    decide({
      title: t("Let it be recalled again?", "允许再次想起？"),
      body: [request && h("p.text.quote", request.text), h("p", t("The persona may then bring it up.", "此后人格可能会再次提起它。"))],
      verb: t("Recall again", "允许想起"),
      act: () => send("DELETE", `${api.base}/left-alone/${id}`).then(() => t("It can be recalled again.", "它可以再次被想起了。")),
    });
  return h(
    "article.card",
    meta(badge(origins()[origin]), moment(request?.at ?? at)),
    request && h("p.text.quote", request.text),
    memories.length
      ? disclosure(t("It hides ", "隐藏了 ") + counted(memories.length, "line", "条内容"), list(memories.map((each) => memoryItem(each))))
      : h("p.small", t("It hides nothing that is stored.", "没有隐藏任何已保存的内容。")),
    actions(
      seqs.length && h("button.plain", { onclick: () => forget(api, { seqs }) }, t("Erase it for good…", "永久抹除…")),
      h("button.plain", { onclick: undo }, t("Recall it again…", "允许再次想起…")),
    ),
  );
}

function receipts(api) {
  const item = (receipt) => {
    const counts = Object.entries(receipt.erased);
    const files = definitions(
      [t("Cleared", "已清除"), receipt.cleared.join("; ")],
      [t("Still to be cleared", "尚待清除"), receipt.pending.join("; ")],
      [t("Beyond reach", "无法触及"), receipt.beyond_reach.join("; ")],
    );
    const total = eventCount(counts.reduce((sum, [, count]) => sum + count, 0));
    return h("div.row", h("div", meta(h("strong", total), moment(receipt.issued_at)), h("p.small", kindsOf(counts)), disclosure(t("Files", "文件"), files)), receiptButton(receipt));
  };
  const all = receiptsOf(api);
  return all.length ? list(all.map(item)) : empty(t("Nothing has been erased in this tab.", "本标签页还没有抹除过任何内容。"));
}
