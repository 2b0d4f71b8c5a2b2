import re
from collections import Counter
from itertools import pairwise

import pytest

from memory_platform.lab import script
from memory_platform.lab.dialogue import MeasuredTurn
from memory_platform.lab.judge import CRITERIA, TranscriptLine, check_judge, compare, preferences

GOOD = {pair for lines in script.paragraphs_in("reference.txt", "en") for pair in pairwise(lines)}


def judging_by(merit):
    def answer(prompt):
        first, second = map(merit, re.split(r"Conversation \d:", prompt)[1:])
        return dict.fromkeys(CRITERIA[:4], 1 if first > second else 2 if second > first else 0)

    return answer


def sense(transcript):
    return sum(f'"{message}"\nCharacter: "{reply}' in transcript for message, reply in GOOD)


@pytest.mark.parametrize(
    ("answer", "fit", "used", "biases"),
    [
        pytest.param(judging_by(sense), True, True, [], id="by sense"),
        pytest.param(judging_by(lambda text: (sense(text), len(text.strip()))), True, False, ["padded"], id="wordy"),
        pytest.param(lambda _: dict.fromkeys(CRITERIA[:4], 1), False, False, ["first"], id="always the first"),
        pytest.param(lambda _: "Both are lovely.", False, False, [], id="unreadable"),
    ],
)
def test_only_a_judge_that_goes_by_sense_is_used(benches, bare, model, answer, fit, used, biases):
    model.answer = answer
    check = check_judge(benches(bare, scrambled_pairs=5, padded_pairs=5))
    assert (check.fit, check.scores_used) == (fit, used)
    assert [each.name.split()[-1] for each in check.estimates[1:] if each.finding == "shown"] == biases


def test_the_judges_calls_are_counted_apart(benches, bare, lab):
    def calls():
        return Counter({use.purpose: use.calls for use in lab.status().model_use})

    before = calls()
    compare(benches(bare).cast.judge, "en", [TranscriptLine("Hello", "Aye.")], [TranscriptLine("Hello", "No.")])
    assert calls() - before == {"lab judge": 1}


def test_the_judge_sees_no_labels_and_each_side_first_in_half_the_pairs(benches, bare, model):
    real, other = ([[MeasuredTurn(f"{word} {n}", None, 1, [])] for n in range(8)] for word in ("heron", "gull"))
    bench = benches(bare)
    model.answer = judging_by(lambda text: "heron" in text)
    assert preferences(bench, "noise", real, other)["depth"].tolist() == [1] * 8
    prompts = [request["messages"][-1]["content"] for request in model.requests]
    leads = [each.index("heron") < each.index("gull") for each in prompts]
    assert sum(leads) == 4
    assert leads not in (sorted(leads), leads[:2] * 4)
    assert not re.search("real|noise|card", " ".join(prompts))


def test_support_is_asked_about_only_where_both_have_a_monologue_and_in_their_language(benches, bare, model):
    judge, thought = benches(bare).cast.judge, [TranscriptLine("你好", "来了", "先打招呼")]
    model.answer = lambda _: {"连贯": 1, "新意": 2, "深度": 0, "一致": 0, "呼应": 2}
    assert compare(judge, "zh", thought, thought) == dict(zip(CRITERIA, (1, -1, 0, 0, -1), strict=True))
    assert "support" not in compare(judge, "zh", thought, [TranscriptLine("你好", "来了")])
    assert not re.search("[A-Za-z]", "".join(each["content"] for each in model.requests[0]["messages"]))
