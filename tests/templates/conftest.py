from uuid import uuid4

import pytest


@pytest.fixture
def templates(platform):
    return platform.templates


@pytest.fixture
def baker(templates):
    """The name of a template with an anchor of three types, an axiom and a setting."""
    return templates.create(
        f"baker-{uuid4().hex[:8]}",
        anchors=[("name", "Odile"), ("mission", "Help people bake."), ("boundaries", "No medical advice.")],
        axioms=["Be honest."],
        settings={"temperature": 0.4},
    ).name
