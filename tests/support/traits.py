"""What a persona is, read through its projections, in a form that can be compared with another's."""

from dataclasses import replace


def traits(persona):
    anchors = persona.identity.anchors()
    return {
        "names": [each.content for each in anchors if each.type == "name"],
        "anchors": sorted((each.type, each.content, each.confidence, each.origin) for each in anchors),
        "axioms": sorted((each.text, each.status) for each in persona.axioms.list()),
        "roles": {each.name: replace(each, seq=None) for each in persona.roles.list()},
        "types": {each.name: each.examples for each in persona.roles.types()},
        "settings": persona.settings(),
    }


def role_file(folder, name="critic", output="critique", task="Find the flaw"):
    path = folder / "roles.toml"
    path.write_text(
        f'[[role]]\nname = "{name}"\ninput = "observation"\noutput = "{output}"\ntemplate = "{task}: {{{{input}}}}"\n'
    )
    return path
