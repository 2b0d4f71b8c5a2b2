def charter(tmp_path, boundaries):
    path = tmp_path / "CHARTER.md"
    path.write_text("## Boundaries\n" + "".join(f"- {each}\n" for each in boundaries))
    return path


def test_long_boundaries_are_whole_in_the_smallest_prompt(persona, tmp_path):
    boundaries = [f"I never discuss {'private loans, ' * 25}or {topic}." for topic in ("medicine", "law")]
    assert persona.identity.load(charter(tmp_path, boundaries)).notes == []
    prompt = persona.context("Hello.", budget=0).prompt
    assert [each in prompt for each in boundaries] == [True, True]


def test_boundaries_too_long_for_the_budget_are_warned_of_with_a_remedy_that_works(persona, tmp_path):
    boundaries = [f"I never discuss {'private loans, ' * 10}or shelf {number}." for number in range(60)]
    [warning] = persona.identity.load(charter(tmp_path, boundaries)).notes
    context = persona.context("Hello.")
    assert warning in context.notes
    assert len(context.prompt) < persona.settings()["context_chars"] + 100
    persona.set("context_chars", int(warning.split()[-1]))
    context = persona.context("Hello.", budget=0)
    assert all(each in context.prompt for each in boundaries)
    assert warning not in context.notes
