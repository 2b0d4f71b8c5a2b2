// Writing a message. The draft and the name last as long as the tab's session.

import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { keep, kept } from "../session.js";
import { failure } from "./region.js";

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function composer({ api, conversation, talk }) {
  const [draftName, speakerName] = [`draft:${api.id}:${conversation}`, `speaker:${api.id}`];
  const [messageLabel, speakerLabel] = [t("Message", "消息"), t("Your name", "你的名字")];
  const text = h("textarea", { id: "message", rows: 2, required: true, "aria-label": messageLabel, placeholder: messageLabel, onkeydown, oninput }, kept(draftName)?.text);
  const speaker = h("input", { id: "speaker", "aria-label": speakerLabel, placeholder: speakerLabel, value: kept(speakerName), oninput: keepSpeaker });
  const button = h("button.primary", t("Send", "发送"));
  const stop = h("button", { type: "button", hidden: true, onclick: () => (talk.stop(), text.focus()) }, t("Stop", "停止"));
  const trouble = h("div");
  const hint = h("span.small", t("What you say here is remembered.", "在这里说的话会被记住。"));
  const form = h("form.composer", { onsubmit }, trouble, text, h("div.actions", speaker, hint, stop, button));

  // A draft has its key from the start, so that sending it again, even after a reload, can't log it twice.
  function oninput() {
    keep(draftName, text.value ? { text: text.value, key: randomKey() } : null);
  }

  function keepSpeaker() {
    keep(speakerName, speaker.value);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (text.readOnly || talk.isWriting() || !text.value.trim()) return;
    if (kept(draftName)?.text !== text.value) oninput();
    const { key } = kept(draftName);
    const body = { text: text.value, speaker: speaker.value.trim() || null, conversation };
    keepSpeaker();
    fill(trouble);
    setSending(true);
    try {
      await send("POST", `console/${api.base}/messages`, { body, headers: { "Idempotency-Key": key } });
      if (kept(draftName)?.key === key) keep(draftName, null);
      text.value = "";
      await talk.refresh();
      if (form.isConnected) scrollTo(0, document.body.scrollHeight);
    } catch (error) {
      fill(trouble, failure(error, () => form.requestSubmit()));
    }
    setSending(false);
  }

  function setSending(isSending) {
    text.readOnly = isSending;
    form.ariaBusy = isSending ? "true" : null;
  }

  function update() {
    [stop.hidden, button.hidden] = [!talk.isWriting(), talk.isWriting()];
    if (kept(speakerName) === null) speaker.value = talk.lastSpeaker() ?? "";
  }

  return { element: form, update };
}
