// Back and Forward return to the same place: as far down, and with as many pages of each list shown.

const visits = new Map();
let visit = null;
let isSettled = false;

history.scrollRestoration = "manual";
addEventListener("scroll", () => isSettled && (visit.top = scrollY), { passive: true });

// Each entry of the history is one visit.
export function beginVisit() {
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  if (!visits.has(history.state.visit)) visits.set(history.state.visit, { top: null, pages: {} });
  visit = visits.get(history.state.visit);
}

export function leaveVisit() {
  if (isSettled) visit.top = scrollY;
  isSettled = false;
}

export const pagesShown = (list) => visit.pages[list] ?? 1;
export const notePages = (list, count) => (visit.pages[list] = count);

// Once the page's parts have loaded. On a first visit, what the page marks as `.wanted` is brought into view.
export async function settleScroll(main, signal) {
  while (main.querySelector("[aria-busy].region") && !signal.aborted) await new Promise(requestAnimationFrame);
  if (signal.aborted) return;
  const wanted = main.querySelector(".wanted");
  if (visit.top !== null) scrollTo(0, visit.top);
  else if (wanted?.getBoundingClientRect().bottom > 0.7 * innerHeight) wanted.scrollIntoView({ block: wanted.dataset.block ?? "center" });
  isSettled = true;
}
