// The names that the API gives to kinds of things. An unknown one, such as a user's own type, is shown as it is.

import { t } from "./language.js";

const pairs = (text) => text.trim().split(/\s*,\s*/).map((pair) => pair.split("="));

const CHINESE = new Map(
  pairs(`
    message=消息, fact=事实, scene=场景, thought=想法, erased=已抹除, user=用户, assistant=助手, anchor=锚点,
    words=词语, meaning=语义, neighbours=前后文, conversation=对话, speaker=说话人, time=时间, substance=内容量,
    attention=注意力, crowding=同源过多, second_hop=二次检索, related_words=近义词, reranker=重排,
    name=名字, role=角色, boundaries=边界, mission=使命, capabilities=能力, values=价值观, relationships=关系,
    wrong_name=名字不对, foreign_role=角色不符, invented_user=编造用户, beyond_capability=超出能力,
    invented_data=编造数据, evasion=回避, contradiction=前后矛盾,
    pending=待定, verified=已应验, not_happened=未发生, partial=部分应验, void=作废,
    stated=给定, causal=因果, conditional=条件, high=高, medium=中, low=低,
    intuition=直觉, analogy=类比, falsify=证伪, recall=回忆,
    instant=瞬时, fast=短时, mood=心境, temperament=气质,
    richness=丰富度, diversity=多样性, integration=整合度, clustering=聚类度, coherence=一致性, grounding=贴合度,
    quiet=安静, dormant=休眠, stopped=已停止,
    observation=观察, question=问题, wish=愿望, utterance=发言, emotion=情绪, motive=动机, inference=推断,
    solution=办法, cause=原因, risk=风险, active=启用, off=停用,
    history=历史, axiom=公理, vital=关键, major=重要, ordinary=一般, minor=次要,
    may tell of it=可能与之有关, chosen; its setting goes back to the value before=所选；该设置将恢复原值,
    model=模型, computed=由状态算出, empty=空白, noise=噪声, summary=摘要,
    anchors=锚点, axioms=公理, pinned=置顶事实, reinforcement=强化, identity=身份, self_patches=自我修正,
    profile=用户画像, tick=节拍, phi=Φ, feeling=状态描述, chain=推理链, variance=场方差, memories=记忆,
    episodes=情节, date=日期, correction=纠正, asked=所问, no guessing=不要猜测, supplement=补充, fixed=固定,
    vital facts=关键事实, more facts=更多事实, coming up=即将到来, just past=刚过去的事, stance=立场, narrative=心境叙述,
    instructions=指示, left alone=不再提起, more boundaries=更多边界, said of itself=自述, user_name=用户名字,
    chapter=章节, rings=年轮, monologue=独白, prompt hash=提示词哈希, complete=完整, settings=设置,
    chosen=所选, made from an erased event=源自被抹除的事件, repeats an erased event=复述了被抹除的事件,
    had an erased event in view=曾见过被抹除的事件, may give it away=可能会泄露它, it was made from this=它由此得出,
    set off by=引发自, drew on=参考了, raised by=因它而受关注, read in=读自, made from=源自
  `),
);

export const term = (name) => t(name.replaceAll("_", " "), CHINESE.get(name) ?? name);

// By an event's type, or else by the part before its dot.
const eventNames = () => ({
  "message": t("message", "消息"),
  "reply.generated": t("reply", "回复"),
  "picture": t("picture's caption", "图片描述"),
  "draft": t("rejected draft", "被退回的草稿"),
  "context": t("prompt", "提示词"),
  "background": t("quoted background", "引用的背景"),
  "fact.added": t("fact", "事实"),
  "fact": t("note on a fact", "事实的附注"),
  "person": t("note on a person", "人物记录"),
  "scene": t("scene summary", "场景摘要"),
  "summary": t("refused summary", "未采用的摘要"),
  "chapter": t("chapter", "章节"),
  "ring": t("ring", "年轮"),
  "era": t("era", "时期"),
  "emotion": t("appraisal", "情绪评估"),
  "mood": t("change of mood", "心境变化"),
  "card": t("intent card", "意图卡"),
  "monologue": t("monologue", "独白"),
  "narrative": t("mood narrative", "心境叙述"),
  "engine": t("engine record", "引擎记录"),
  "item": t("attention score", "注意力评分"),
  "thought": t("thought", "想法"),
  "identity": t("identity check", "身份检查"),
  "anchor": t("anchor", "锚点"),
  "axiom": t("axiom", "公理"),
  "role": t("role", "角色"),
  "forecast": t("forecast", "预测"),
  "knowledge": t("knowledge", "知识"),
  "document": t("document", "文档"),
  "broadcast": t("broadcast", "广播"),
  "setting": t("setting", "设置"),
});

export const eventName = (type) => eventNames()[type] ?? eventNames()[type.split(".")[0]] ?? t("other record", "其他记录");
