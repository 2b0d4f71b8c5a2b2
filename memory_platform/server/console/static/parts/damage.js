// The alarm over a damaged log. A persona's pages show its own, and the others show them all.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { isSignedIn } from "../session.js";

const MOST_LISTED = 5;
let latest = 0;

// No page waits for it, since the audit store may be slow. A server that doesn't answer is for the page to report.
export async function showDamage(element, persona) {
  const turn = ++latest;
  const all = isSignedIn() ? await get("console/damage").catch(() => []) : [];
  if (turn !== latest) return;
  const problems = all.filter((each) => !persona || each.persona === persona.name);
  const rest = problems.length - MOST_LISTED;
  const alarm = h(
    "div.damage",
    { role: "alert" },
    h("p", h("strong", t("A log is damaged.", "日志已损坏。")), " ", t("What it shows may have been altered, and it is neither signed nor backed up.", "其内容可能被篡改过，并且已停止签名和备份。")),
    h("ul", problems.slice(0, MOST_LISTED).map((each) => h("li.text", h("strong", each.persona), each.seq && ` #${each.seq}`, `: ${each.problem}`))),
    rest > 0 && h("p", t(`And ${rest} more.`, `另有 ${rest} 个。`)),
    h("p", t("Examine it with ", "检查命令："), h("code", "memory-platform verify")),
  );
  fill(element, problems.length && alarm);
}
