// Writing a message, and streaming its reply.

import { ApiError, events, send } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { notes } from "./layout.js";
import { failure } from "./region.js";

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// `bubble` draws a message and returns its element. `onTurn` gets the finished turn.
export function composer({ api, conversation, persona, lastSpeaker, bubble, onTurn }) {
  const [messageLabel, speakerLabel] = [t("Message", "消息"), t("Your name", "你的名字")];
  const text = h("textarea", { id: "message", rows: 2, required: true, "aria-label": messageLabel, placeholder: messageLabel, onkeydown });
  const speaker = h("input", { "aria-label": speakerLabel, placeholder: speakerLabel, value: lastSpeaker });
  const button = h("button.primary", t("Send", "发送"));
  const [pending, trouble] = [h("div.thread"), h("div")];
  const hint = h("span.small", t("What you say here is remembered.", "在这里说的话会被记住。"));
  const form = h("form.composer", { onsubmit }, trouble, text, h("div.actions", speaker, hint, button));
  // A message that is sent again keeps its key, so that a failed turn is finished and not logged twice.
  let attempt = null;

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (text.readOnly || !text.value.trim()) return;
    const body = { message: text.value, speaker: speaker.value.trim() || null, conversation, stream: true };
    if (JSON.stringify(body) !== JSON.stringify(attempt?.body)) attempt = { body, key: randomKey() };
    const reply = bubble({ role: "assistant", speaker: persona.name, text: "" });
    fill(pending, bubble({ role: "user", speaker: body.speaker, text: body.message }), reply);
    fill(trouble);
    setBusy(true);
    try {
      const turn = await stream(reply.querySelector(".text"));
      await onTurn(turn);
      fill(trouble, notes(turn.notes));
      [attempt, text.value] = [null, ""];
    } catch (error) {
      fill(trouble, failure(error, () => form.requestSubmit()));
    }
    fill(pending);
    setBusy(false);
  }

  function setBusy(isBusy) {
    text.readOnly = isBusy;
    button.setAttribute("aria-disabled", isBusy);
    pending.setAttribute("aria-busy", isBusy);
    if (form.isConnected) scrollTo(0, document.body.scrollHeight);
  }

  async function stream(target) {
    const headers = { "Idempotency-Key": attempt.key };
    let turn;
    for await (const event of events(await send("POST", `${api.base}/chat`, { body: attempt.body, headers }))) {
      if (event.error) throw new ApiError(502, event.error.message);
      target.append(event.text ?? "");
      turn ??= event.turn;
    }
    if (!turn) throw new ApiError(0, t("The reply broke off. Send the message again.", "回复中断了，请重新发送。"));
    return turn;
  }

  return [pending, form];
}
