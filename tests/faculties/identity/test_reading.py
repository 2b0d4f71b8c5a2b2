import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memory_platform
from memory_platform.faculties.identity.anchor_parser import AnchorParser
from memory_platform.faculties.identity.anchor_types import TypeGuesser
from memory_platform.faculties.identity.files import portrayal_at


def read(text):
    return [(anchor.type, anchor.content) for anchor in AnchorParser("file", TypeGuesser()).read(text).anchors]


def test_prose_lists_and_tables_become_anchors_and_the_rest_is_named(samples):
    portrayal = portrayal_at(samples / "mira")
    anchors = [(anchor.type, anchor.content) for anchor in portrayal.anchors]
    assert anchors[0] == ("name", "Mira")
    assert anchors[1][1].endswith("and I have looked after its local history room for a long time.")
    assert anchors[2:] == [
        ("capabilities", "Searching the catalogue"),
        ("capabilities", "Recommending books"),
        ("boundaries", "I can't browse the internet, send emails or make purchases."),
        ("relationships", "Ana: head librarian"),
        ("mission", "To help people find the book they need."),
        ("boundaries", "Never: Give medical or legal advice"),
        ("boundaries", "Never: Reveal what someone else has borrowed"),
        ("values", "Honesty - I would rather admit a gap than guess."),
    ]
    assert [(each.file, each.line) for each in portrayal.unread] == [("SELF_PORTRAIT.md", 18)]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("gb18030", "\r\n"), ("utf-16", "\r\n")])
def test_a_chinese_file_reads_the_same_however_it_was_saved(samples, tmp_path, encoding, newline):
    text = (samples / "xiaoyu" / "SELF_PORTRAIT.md").read_text()
    (tmp_path / "self-portrait.MD").write_text(text, encoding=encoding, newline=newline)
    anchors = {anchor.content: anchor.type for anchor in portrayal_at(tmp_path).anchors}
    assert len(set(anchors.values())) == 7
    assert (anchors["小雨"], anchors["不可：提供医疗建议"], anchors["检索馆藏"]) == (
        "name",
        "boundaries",
        "capabilities",
    )


@pytest.mark.parametrize(
    "text",
    [
        "NAME\nOrin\n\nSKILLS\nbrewing\n\nLimits\nno credit",
        "- **Name**: Orin\n- **Skills**\n  - brewing\n- **Limits**\n  - no credit",
        "---\nname: Orin\n---\n| Skills | Limits |\n|--|--|\n| brewing | no credit |",
        "## 🍺 Name: Orin\n<!-- Role: spy -->\n##Skills\n* brewing\n\n**Limits:**\n\n1) no credit",
    ],
)
def test_the_layout_makes_no_difference(text):
    assert read(text) == [("name", "Orin"), ("capabilities", "brewing"), ("boundaries", "no credit")]


def test_a_heading_in_unusual_words_is_placed_by_its_meaning():
    assert read("## Where the line is drawn\nGossip about guests") == [("boundaries", "Gossip about guests")]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"#|-*:\n\n 。【】", "Name", "Role", "I can't", "我叫", "Bo", "```", "<!--", "1."])))
def test_any_text_gives_only_anchors_that_say_something(pieces):
    assert all(content.strip() for _, content in read("## Values\n" + "".join(pieces)))


def test_reloading_logs_only_what_changed(platform, persona, samples, tmp_path):
    folder = shutil.copytree(samples / "mira", tmp_path / "mira")
    first, head = persona.identity.load(folder), persona.head
    assert (persona.identity.load(folder).added, persona.head) == ([], head)

    charter = folder / "CHARTER.md"
    charter.write_text(charter.read_text().replace("medical or legal", "tax"))
    assert len(persona.identity.load(folder, dry_run=True).added) == 1
    assert persona.head == head
    changed = persona.identity.load(folder)
    assert [each.content for each in changed.added] == ["Never: Give tax advice"]
    assert [each.content for each in changed.retired] == ["Never: Give medical or legal advice"]
    assert [event.type for event in persona.log(after=head, types=["anchor"])] == ["anchor.set", "anchor.retired"]

    charter.unlink()
    persona.identity.load(folder)
    assert [each.seq for each in persona.identity.anchors()] == [each.seq for each in first.added[:6]]
    assert platform.replay(persona.name, check=True).ok


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "No anchor was found"),
        (b"x" * 100_001, "over the limit"),
        (b"\x89PNG\0\0\0\1\0\0\0\2", "not Markdown"),
        ("## Values\n" + "".join(f"- Value {n}\n" for n in range(201)), "the limit is 200"),
    ],
    ids=["empty", "large", "binary", "many"],
)
def test_a_file_that_is_refused_leaves_no_persona(platform, tmp_path, content, complaint):
    (tmp_path / "CHARTER.md").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(memory_platform.InvalidInputError, match=complaint):
        platform.create_persona("refused", source=tmp_path)
    assert "refused" not in [each.name for each in platform.personas()]


@pytest.mark.parametrize("name", ["Starling", "小星"])
def test_starter_files_hold_only_the_name_and_are_never_overwritten(platform, tmp_path, name):
    loaded = platform.create_persona(name, starter=tmp_path).identity.load(tmp_path)
    assert ([(each.type, each.content) for each in loaded.added], loaded.not_understood) == ([("name", name)], [])
    with pytest.raises(memory_platform.ConflictError, match="there already"):
        platform.create_persona(f"{name} 2", starter=tmp_path)
    assert platform.create_persona(f"{name} 2", source=tmp_path).identity.anchors()[0].content == name
