import { asOf, mayChange } from "../calendar.js";
import { h } from "../dom.js";
import { counted, day, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { decide } from "../parts/dialog.js";
import { factItem, factLink } from "../parts/fact.js";
import { actions, choices, commandFor, disclosure, empty, field, heading, list, meta, section } from "../parts/layout.js";
import { apiList, region } from "../parts/region.js";
import { go, withParameters, within } from "../place.js";

export default async function user({ api, persona, parameters }) {
  const { speakers, speaker, people, coming, pinned, users } = await api.view("user", { speaker: parameters.speaker });
  const onchange = ({ target }) => go(withParameters({ speaker: target.value }));
  const picker = speakers.length > 1 && choices({ id: "speaker", "aria-label": t("Speaker", "说话人"), onchange }, speakers.map((each) => [each, each]), speaker);
  const others = users && h("a", { href: `#/?${new URLSearchParams({ search: persona.name })}` }, counted(users, "user", "位用户") + t(" with a memory of their own", "有各自的记忆"));
  const noFacts = () => empty(t("No fact is known. A language model finds them in the talk.", "还没有事实。语言模型会从对话中找出它们。"), !asOf() && commandFor(persona, "fact extract --history"));
  const facts = region(() => apiList(api.view, "facts", { subject: speaker }, (each) => factItem(api, each), noFacts()));
  const pins = pinned.length && [h("h3", t("Pinned, and so in every prompt", "已置顶，每次都在提示词里")), list(pinned.map((fact) => h("p.text", factLink(fact))))];
  const ahead = (fact) => [meta(h("strong", day(fact.happens_at ?? fact.valid_from))), h("p.text", factLink(fact))];
  return [
    heading(speaker ?? t("The user", "用户"), t("What it knows of them, and where that came from.", "它对这位用户的了解，以及这些了解从何而来。")),
    actions(picker, others),
    h(
      "div.columns.uneven",
      section(t("Profile", "画像"), t("As the model gets it, when the prompt has room for all of it.", "提示词空间充足时，模型读到的原文。"), region(() => profile(api, speaker)), pins),
      section(t("Coming up", "即将到来"), null, coming.length ? list(coming.map(ahead)) : empty(t("Nothing is known to be ahead.", "没有已知的安排。"))),
    ),
    section(t("People", "身边的人"), null, people.length ? h("div.cards", people.map((each) => personCard(api, each, people))) : empty(t("Nobody has been mentioned.", "还没有提到过任何人。"))),
    section(t("Facts", "事实"), null, facts),
  ];
}

async function profile(api, speaker) {
  if (asOf()) return notYet(t("The profile is made for the present. The facts below are those of that day.", "画像只针对现在生成。下方是那一天的事实。"));
  const { text, facts } = await api.get("profile", { speaker });
  if (!text) return empty(t("The profile is empty.", "画像还是空的。"));
  // A line that quotes a fact leads to its history. A parent's fact has a negative id, and none here.
  const linked = (line) => {
    const fact = facts.find((each) => each.id > 0 && line.includes(JSON.stringify(each.text)));
    return [fact ? h("a.bare", { href: within(`fact/${fact.id}`) }, line) : line, "\n"];
  };
  return h("pre.profile", { tabindex: 0 }, text.split("\n").map(linked));
}

const labelOf = (person) => (person.relation ? t(`${person.name} (${person.relation})`, `${person.name}（${person.relation}）`) : person.name);

function personCard(api, person, people) {
  const others = people.filter((each) => each !== person && each.subject === person.subject);
  const told = person.facts.map((fact) => h("p.text", factLink(fact)));
  return h(
    "article.card.person",
    h("h3.text", person.name),
    meta(person.relation, person.aliases.length && t("also ", "又称 ") + person.aliases.join(t(", ", "、"))),
    list(told.slice(0, 4)),
    told.length > 4 && disclosure(counted(told.length - 4, "more fact", "条其他事实"), list(told.slice(4))),
    mayChange() &&
      actions(
        others.length && h("button.plain", { onclick: () => merge(api, person, others) }, t("Merge…", "合并…")),
        person.facts.length && h("button.plain", { onclick: () => split(api, person) }, t("Split…", "拆分…")),
      ),
  );
}

function merge(api, person, others) {
  const options = [["", t("Choose…", "请选择…")], ...others.map((each) => [String(each.id), labelOf(each)])];
  const hint = t("That person keeps their name and relation, and gains this one's name and facts.", "对方保留自己的名字和关系，并获得此人的名字和事实。");
  decide({
    title: t("Are these one person?", "他们是同一个人吗？"),
    body: [h("p.text.quote", labelOf(person)), field(t("Is the same as", "其实就是"), choices({ name: "into", required: true }, options), hint)],
    verb: t("Merge", "合并"),
    async act(values) {
      const into = others.find((each) => String(each.id) === values.into);
      await api.decide(`people/${person.id}/merge`, { into: into.id, seen: [person, into] });
      return t("Merged.", "已合并。");
    },
  });
}

function split(api, person) {
  const boxes = person.facts.map(() => h("input", { type: "checkbox", required: true, onchange: requireOne }));

  function requireOne() {
    for (const box of boxes) box.required = !boxes.some((each) => each.checked);
  }

  decide({
    title: t("Which facts are about somebody else?", "哪些事实说的是另一个人？"),
    body: [
      h("p.text.quote", labelOf(person)),
      list(person.facts.map((fact, place) => h("label.choice", boxes[place], h("span.text", fact.text)))),
      h("div.pair", field(t("Their name", "那个人的名字"), h("input", { name: "name", value: person.name, required: true })), field(t("Their relation", "那个人的关系"), h("input", { name: "relation" }))),
    ],
    verb: t("Split", "拆分"),
    async act({ name, relation }) {
      const facts = person.facts.filter((_, place) => boxes[place].checked).map((fact) => fact.id);
      // A name that is only copied is forgotten with its original.
      await api.decide(`people/${person.id}/split`, { facts, name: name === person.name ? null : name, relation, seen: person });
      return t("Split.", "已拆分。");
    },
  });
}
