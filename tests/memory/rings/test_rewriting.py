from tests.support.diarist import cited, scenes
from tests.support.lives import said, two_rings

MOVED = "Ana relocated to Zanzibar, cello and all, and took a three-room flat by the harbour."


def test_the_worst_summary_is_reported_and_can_be_made_again_without_losing_the_old_one(persona, cli):
    towns = ("Lyon", "Oslo", "Riga", "Bern", "Graz", "Cork", "Turku", "Ghent")
    persona.perceive_many(said(f"A parcel from {town} weighed {n + 11} kilos.", 1, n) for n, town in enumerate(towns))
    closed = two_rings(persona).rings[0]
    [worst] = cli.json("summary", "loss", "--worst", 1, "--layer", "scene", "-p", persona.name)
    old = persona.rings.scene(worst["number"]).summary
    assert worst["kept"] < 0.5
    assert set(worst["missing"]) & set(towns) == {town for town in towns if town not in old}
    [scene] = cli.json("summary", "redo", worst["number"], "--room", 4, "-p", persona.name)
    assert persona.rings.losses(1, layer="scene")[0].kept > worst["kept"]
    editions = [each.body["text"] for each in persona.log(types=["scene.summarised"]) if each.body["scene"] == 2]
    assert editions == [old, scene["summary"]]
    assert (persona.rings.chapter(1).edition, persona.rings.page().rings[0]) == (2, closed)
    assert {each.layer for each in persona.rings.losses()} == {"scene", "chapter", "ring"}


def test_a_supported_summary_from_the_model_replaces_the_extract_and_reaches_the_chapter(scripted, llm):
    two_rings(scripted)
    llm.say(scenes([cited(MOVED, 1, 2)]))
    [scene] = scripted.rings.summarise_again([1], by_model=True)
    assert (scene.summary, scene.model) == (MOVED, "scripted")
    assert [line.message_seqs for line in scripted.rings.chapter(1).lines if line.text == MOVED] == [[2, 3]]


def test_a_summary_of_which_nothing_passes_falls_back_to_the_extract(scripted, llm):
    two_rings(scripted)
    extract = scripted.rings.scene(1).summary
    llm.say(scenes([cited("Ana married Farid.", 1)]))
    [scene] = scripted.rings.summarise_again([1], room=1, by_model=True)
    assert (scene.summary, scene.model) == (extract, None)
    assert scripted.log(types=["summary.refused"])[-1].body["reason"] == "its lines don't have: Farid"


def test_whatever_a_real_model_writes_the_summary_says_only_what_the_scene_does(persona):
    two_rings(persona)
    [scene] = persona.rings.summarise_again([3], by_model=True)
    assert "SmolLM2" in persona.log(types=["scene.summarised"])[-1].body["model"]
    assert scene.summary
    assert [each.unsupported for each in persona.rings.losses(layer="scene")] == [[]] * 3
