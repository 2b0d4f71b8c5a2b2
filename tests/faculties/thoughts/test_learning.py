import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform import InvalidInputError
from memory_platform.faculties.thoughts.documents import statements_in
from tests.faculties.thoughts.garden import NOTES

DOCUMENT = """---
title: Garden notes
---
# Frost

Frost **kills** young
[seedlings](http://localhost/). It bursts their cells. Radishes grow quickly.

Watch for:
- black leaves
- soft stems

```sh
water --all --plants
```

| plant | lowest |
|---|---|
| basil | 10 °C |

## 浇水
浇水太多会导致
烂根。注意叶子是否发黄。
"""


def test_a_document_is_cut_into_typed_statements_under_their_headings():
    assert list(statements_in(DOCUMENT)) == [
        ("Frost kills young seedlings. It bursts their cells.", "cause", "Frost", 6),
        ("Radishes grow quickly.", "statement", "Frost", 6),
        ("Watch for: black leaves", "watch", "Frost", 10),
        ("Watch for: soft stems", "watch", "Frost", 11),
        ("plant: basil; lowest: 10 °C", "statement", "Frost", 19),
        ("浇水太多会导致烂根。", "cause", "浇水", 22),
        ("注意叶子是否发黄。", "watch", "浇水", 22),
    ]


@given(st.lists(st.sampled_from(["# ", "- ", "> ", "|", "---", "\n", "```", "<b>", ":", "cold frost. ", "霜冻。"])))
def test_any_markup_gives_statements_of_one_line_each(parts):
    for statement in statements_in("".join(parts)):
        assert statement.text == " ".join(statement.text.split()) != ""


def test_a_file_adds_nothing_again_however_it_is_saved(persona, tmp_path):
    path = tmp_path / "notes.md"
    path.write_text(DOCUMENT)
    first, head = persona.learn(path), persona.head
    for encoding, ending in (("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("gb18030", " \n")):
        path.write_bytes(DOCUMENT.replace("\n", ending).encode(encoding))
        again = persona.learn(path)
        assert (again.seq, again.added, again.duplicates, again.notes) == (first.seq, 0, 7, [])
    assert persona.head == head


def doses(persona):
    return sorted(memory.text for memory in persona.recall("What is the dose?"))


def test_a_new_edition_takes_the_place_of_the_old_even_if_it_goes_back(persona, tmp_path):
    path = tmp_path / "leaflet.md"
    for dose in (5, 10, 5, 10):
        path.write_text(f"The dose is {dose} mg.")
        assert persona.learn(path).added == 1
        assert doses(persona) == [f"The dose is {dose} mg."]


def test_an_edition_in_another_folder_is_known_by_what_it_shares(persona, notes, tmp_path):
    persona.learn(notes)
    (tmp_path / "v2").mkdir()
    later = tmp_path / "v2" / notes.name
    later.write_text(NOTES.replace("every month", "every week"))
    second = persona.learn(later)
    assert (second.added, second.duplicates) == (1, 1)
    assert "no longer recalled" in second.notes[0]


def test_another_document_with_the_same_name_takes_nothing_away(persona, tmp_path):
    for animal in ("cats", "dogs"):
        (tmp_path / animal).mkdir()
        (tmp_path / animal / "README.md").write_text(f"The dose for {animal} is small.")
        learned = persona.learn(tmp_path / animal / "README.md")
    assert doses(persona) == ["The dose for cats is small.", "The dose for dogs is small."]
    assert "still known" in learned.notes[0]


def test_a_statement_stays_while_another_document_makes_it(persona, tmp_path):
    for name, dose in (("a.md", 5), ("b.md", 5), ("a.md", 10)):
        (tmp_path / name).write_text(f"The dose is {dose} mg.")
        persona.learn(tmp_path / name)
    assert doses(persona) == ["The dose is 10 mg.", "The dose is 5 mg."]
    (tmp_path / "b.md").write_text("The dose is 10 mg.")
    persona.learn(tmp_path / "b.md")
    assert doses(persona) == ["The dose is 10 mg."]


def test_forgetting_a_document_forgets_its_statements_for_good(persona, notes):
    document = persona.learn(notes).seq
    assert persona.recall("rust on the chain")
    persona.forget(document)
    assert "stay so" in persona.learn(notes).notes[0]
    assert not persona.recall("rust on the chain")


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(b"", "no sentences"), (b"%PDF-1.7 frost kills", "not plain text"), (b"x" * (2**20 + 1), "over the limit")],
    ids=["empty", "pdf", "large"],
)
def test_what_cannot_be_learned_is_refused_whole(persona, notes, data, complaint):
    notes.write_bytes(data)
    with pytest.raises(InvalidInputError, match=complaint):
        persona.learn(notes)
    assert persona.head == 1
