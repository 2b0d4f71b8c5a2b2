import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_platform import InvalidInputError
from memory_platform.thoughts.documents import statements_in
from tests.thoughts.garden import NOTES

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


def test_a_new_edition_adds_what_is_new_and_points_out_what_has_gone(persona, notes):
    first = persona.learn(notes)
    notes.write_text(NOTES.replace("every month", "every week"))
    second = persona.learn(notes)
    assert (second.added, second.duplicates) == (1, 1)
    assert second.notes[0].endswith(f"memory-platform forget {first.seq + 2}")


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
