// The bar that takes every page of a persona back to an earlier day, and names the zone that its times are in.

import { dateOf, dayNumber } from "../calendar.js";
import { fill, h } from "../dom.js";
import { day, isChinese, t } from "../language.js";
import { place, redraw, remember, withParameters } from "../place.js";
import { empty } from "./layout.js";

const SETTLE_MS = 200;
let drawn = null;

// It is the same element from page to page, so that a drag goes on while the page under it is redrawn.
export function asOfBar(calendar) {
  const key = JSON.stringify([{ ...calendar, as_of: null }, isChinese()]);
  if (drawn?.key !== key) drawn = { key, ...build(calendar) };
  drawn.follow(calendar.as_of);
  return drawn.element;
}

// The slider runs over the days with messages, and its last stop is the present. The field takes any day.
function build({ zone, today, first_day: firstDay, last_day: lastDay }) {
  const present = Math.min(dayNumber(lastDay ?? today) + 1, dayNumber(today));
  const first = dayNumber(firstDay ?? today);
  const slider = h("input", { id: "as-of", type: "range", min: first, max: present, hidden: first >= present, oninput: slide });
  const field = h("input", { id: "as-of-day", type: "date", min: "1900-01-01", max: today, "aria-label": t("Day", "日期"), onchange: type });
  const shown = h("output", { for: "as-of", "aria-hidden": "true" });
  const back = h("button.plain", { type: "button", onclick: () => (choose(null), field.focus()) }, t("Back to now", "回到现在"));
  const named = h("span.small.zone", t(`${zone} time`, `${zone} 时间`));
  const element = h("div.as-of", h("p", h("label", { for: "as-of" }, t("As of", "截至")), shown), slider, field, back, named);
  let waiting = null;

  function show(date) {
    const label = date ? day(date) : t("now", "现在");
    fill(shown, label);
    slider.value = date ? Math.min(dayNumber(date), present - 1) : present;
    slider.setAttribute("aria-valuetext", label);
    if (field.value !== (date ?? today)) field.value = date ?? today;
    back.hidden = !date;
    element.classList.toggle("past", Boolean(date));
  }

  function slide() {
    choose(slider.valueAsNumber < present ? dateOf(slider.valueAsNumber) : null);
  }

  function type() {
    if (field.value && field.validity.valid) choose(field.value < today ? field.value : null);
  }

  function choose(date) {
    show(date);
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      waiting = null;
      if (!element.isConnected) return;
      // One step back leaves the past, however often the slider has moved.
      remember({ as_of: date }, { replace: Boolean(place().parameters.as_of && date) });
      redraw({ keepsTyping: true });
    }, SETTLE_MS);
  }

  return { element, follow: (date) => waiting === null && show(date) };
}

// In place of what came after the chosen day, or of what is only kept as it is now.
export const notYet = (text) => empty([text, " ", h("a", { href: withParameters({ as_of: null }) }, t("Show the present", "查看现在"))]);
