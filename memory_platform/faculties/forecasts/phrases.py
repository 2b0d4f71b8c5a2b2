"""What a persona says of its forecasts, in each language."""

from dataclasses import dataclass

from memory_platform.memory.language import Language


@dataclass(frozen=True)
class ForecastPhrases:
    due: str
    pending: str
    line: str
    has_news: str
    more: str
    said: str
    came_true: str
    outcome_subject: str
    unclear: str
    miscited: str
    ungrounded: str
    repeated: str
    too_early: str
    scored: str
    legend: str


WORDINGS: dict[Language, ForecastPhrases] = {
    "en": ForecastPhrases(
        due="\n\nForecasts that are due. They are not facts, and you don't know how they turned out, so ask:",
        pending="\n\nForecasts that are still open. They are expectations, not facts:",
        line="\n- {id}, due {due:%Y-%m-%d}, {probability:.0%} likely: {conclusion}",
        has_news=" (news of it awaits review)",
        more="\n- and {count:,} more",
        said="{speaker}: {text}",
        came_true="This came true: {conclusion}",
        outcome_subject="Outcomes",
        unclear="I don't know. What I remember points in no clear direction.",
        miscited="I don't know. The model's proposal was refused, since it didn't cite what it was shown.",
        ungrounded="I don't know. The model's proposal was refused, since it doesn't follow on from what it cites.",
        repeated="I have nothing to add. The model proposed a forecast that is on record already.",
        too_early="It is too early to tell: {resolved} outcome(s) so far, and {needed} more are needed.",
        scored="Brier score {brier:.5f} over {resolved:,} outcomes.",
        legend="| stated   o came true   + both   --- its 95% interval   right: outcomes",
    ),
    "zh": ForecastPhrases(
        due="\n\n已到期的预测。它们不是事实，结果还不知道，请问一问：",
        pending="\n\n尚未到期的预测。它们只是预期，不是事实：",
        line="\n- {id}，{due:%Y-%m-%d} 到期，把握 {probability:.0%}：{conclusion}",
        has_news="（有相关消息，等待审核）",
        more="\n- 另有 {count:,} 条",
        said="{speaker}：{text}",
        came_true="已应验：{conclusion}",
        outcome_subject="结果",
        unclear="我不知道。从记得的事里看不出明确的方向。",
        miscited="我不知道。模型的提议没有引用给它的材料，已被拒绝。",
        ungrounded="我不知道。模型的提议不是从所引材料推出来的，已被拒绝。",
        repeated="没有新的预测。模型提出的预测已有记录。",
        too_early="现在下结论还太早：目前有 {resolved} 个结果，还需要 {needed} 个。",
        scored="布里尔分数 {brier:.5f}，共 {resolved:,} 个结果。",
        legend="| 预测的概率   o 应验的比例   + 两者重合   --- 95% 区间   右侧：结果数",
    ),
}
