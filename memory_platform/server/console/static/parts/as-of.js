// The slider that takes a page back to an earlier day.

import { fill, h } from "../dom.js";
import { day, t } from "../language.js";
import { place, remember } from "../place.js";

const DAY_MS = 86_400_000;
const SETTLE_MS = 200;

const dayNumber = (iso) => Date.parse(iso.slice(0, 10)) / DAY_MS;
const dateOf = (number) => new Date(number * DAY_MS).toISOString().slice(0, 10);

export function asOf() {
  return place().parameters.as_of;
}

// `onMove` follows the thumb, and `onChange` comes once it rests. The last stop is the present.
export function asOfSlider({ growth, signal, onChange, onMove }) {
  const chosen = dayNumber(asOf() ?? "");
  if (!growth.length && !asOf()) return null;
  const days = [...growth.flatMap((ring) => [ring.started_at, ring.ended_at]).map(dayNumber), chosen].filter(isFinite);
  const [first, present] = days.length ? [Math.min(...days), Math.max(...days) + 1] : [0, 0];
  const input = h("input", { id: "as-of", type: "range", min: first, max: present, value: chosen || present });
  const shown = h("output", { for: "as-of", "aria-hidden": "true" });
  const back = h("button.plain", { type: "button", onclick: toPresent }, t("Back to now", "回到现在"));
  const value = () => (input.valueAsNumber < present ? dateOf(input.valueAsNumber) : null);
  let waiting;

  function show() {
    const label = value() ? day(value()) : t("now", "现在");
    fill(shown, label);
    input.setAttribute("aria-valuetext", label);
    back.hidden = !value();
  }

  function move() {
    show();
    onMove?.(value());
    clearTimeout(waiting);
    waiting = setTimeout(settle, SETTLE_MS);
  }

  function settle() {
    if (signal.aborted) return;
    // One step back leaves the past, however often the slider has moved.
    remember({ as_of: value() }, { replace: Boolean(asOf() && value()) });
    onChange();
  }

  function toPresent() {
    input.value = present;
    input.focus();
    move();
  }

  input.addEventListener("input", move);
  show();
  return h("div.as-of", h("p", h("label", { for: "as-of" }, t("As of", "截至")), shown, back), input);
}
