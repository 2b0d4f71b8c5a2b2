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

// A day and a clock time are shown as they were written, in the speaker's own zone. A moment is in the reader's.
export const day = (iso) => formatted(new Date(iso.slice(0, 10)), { dateStyle: "medium", timeZone: "UTC" });
export const clock = (iso) => iso.slice(11, 16);
export const moment = (iso) => formatted(new Date(iso), { dateStyle: "medium", timeStyle: "short" });
export const period = (from, to) => (day(from) === day(to) ? day(from) : `${day(from)} – ${day(to)}`);

export function ago(iso) {
  const minutes = (Date.now() - new Date(iso)) / 60_000;
  if (minutes < 1) return t("just now", "刚刚");
  const [size, unit] = minutes < 60 ? [1, "minute"] : minutes < 1440 ? [60, "hour"] : [1440, "day"];
  return new Intl.RelativeTimeFormat(locale()).format(-Math.floor(minutes / size), unit);
}
