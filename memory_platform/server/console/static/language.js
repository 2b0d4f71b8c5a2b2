// Each text is written in both languages where it is used, so neither can fall behind.

export const isChinese = () => (localStorage.getItem("language") ?? navigator.language).startsWith("zh");

export const t = (english, chinese) => (isChinese() ? chinese : english);

export const switchLanguage = () => localStorage.setItem("language", isChinese() ? "en" : "zh");

const locale = () => t(navigator.language.startsWith("en") ? navigator.language : "en", "zh-CN");
const formats = new Map();

function formatted(date, options) {
  const key = JSON.stringify([locale(), options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale(), options));
  return formats.get(key).format(date);
}

export const number = (value) => value.toLocaleString(locale());
export const decimal = (value, digits = 2) => value?.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−") ?? "–";
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const counted = (count, noun, chinese) =>
  t(`${number(count)} ${noun}${count === 1 ? "" : "s"}`, `${number(count)} ${chinese}`);

// Every time on a persona's pages is in its zone, whatever the reader's or the speaker's.
let timeZone;

export function useZone(zone) {
  timeZone = zone;
}

// For a page that is about several personas.
export function inZone(zone, draw) {
  const before = timeZone;
  timeZone = zone;
  try {
    return draw();
  } finally {
    timeZone = before;
  }
}

// A bare date is a day already, and is in no zone.
export const day = (iso) => formatted(new Date(iso), { dateStyle: "medium", timeZone: iso.length > 10 ? timeZone : "UTC" });
export const clock = (iso) => formatted(new Date(iso), { timeStyle: "short", hourCycle: "h23", timeZone });
export const moment = (iso) => `${day(iso)} ${clock(iso)}`;
// As a date field holds it. Swedish writes dates as ISO 8601 does.
export const dateIn = (iso) => new Date(iso).toLocaleDateString("sv", { timeZone });
export const period = (from, to) => (day(from) === day(to) ? day(from) : `${day(from)} – ${day(to)}`);

export function ago(iso) {
  const minutes = (Date.now() - new Date(iso)) / 60_000;
  if (minutes < 1) return t("just now", "刚刚");
  const [size, unit] = minutes < 60 ? [1, "minute"] : minutes < 1440 ? [60, "hour"] : [1440, "day"];
  return new Intl.RelativeTimeFormat(locale()).format(-Math.floor(minutes / size), unit);
}
