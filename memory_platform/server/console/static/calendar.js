// The persona's days, as the server gives them: its zone, its today, and the day that the pages are shown as of.

import { useZone } from "./language.js";
import { mayDecide } from "./session.js";

let current = null;

export function useCalendar(calendar) {
  current = calendar;
  useZone(calendar?.zone);
}

// Null in the present.
export const asOf = () => current?.as_of ?? null;

// A page of the past is no ground for changing how things stand now.
export const mayChange = () => mayDecide() && !asOf();

const DAY_MS = 86_400_000;
export const dayNumber = (date) => Date.parse(date) / DAY_MS;
export const dateOf = (number) => new Date(number * DAY_MS).toISOString().slice(0, 10);
