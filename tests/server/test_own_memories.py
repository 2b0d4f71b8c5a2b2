"""What an app's token may do for one of its users."""

import pytest

from tests.support.reviews import review_with


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_app_can_show_hide_and_erase_for_one_user_and_no_further(as_token, persona, is_shared):
    persona.set("shared_memory", is_shared)
    persona.perceive("The office safe code is 1111.")
    app, path, ana = as_token(scope="write"), f"/api/personas/{persona.name}", {"user": "ana"}
    seqs = {
        user: app.post(f"{path}/perceive", params={"user": user}, json={"text": f"My safe code is {code}."}).json()[
            "seq"
        ]
        for user, code in (("ana", 2222), ("ben", 3333))
    }

    def codes(response):
        return [code for code in ("1111", "2222", "3333") if f"is {code}" in response.text]

    assert codes(app.get(f"{path}/held", params=ana)) == ["2222"]
    matter = app.post(f"{path}/left-alone", params=ana, json={"about": "safe code"})
    assert codes(matter) == codes(app.get(f"{path}/left-alone", params=ana)) == ["2222"]
    assert app.delete(f"{path}/left-alone/{matter.json()['id']}", params={"user": "ben"}).status_code == 404
    assert app.delete(f"{path}/left-alone/{matter.json()['id']}", params=ana).status_code == 200

    about = {"about": "safe code"}
    assert app.post(f"{path}/forget", json=about).status_code == 403
    assert app.post(f"{path}/forget", params=ana, json={"seqs": [seqs["ana"]]}).status_code == 403
    assert as_token(scope="read").post(f"{path}/forget", params=ana, json=about).status_code == 403
    if is_shared:
        assert app.post(f"{path}/forget", params=ana, json=about | {"also": [seqs["ben"]]}).status_code == 400
    assert codes(app.post(f"{path}/forget", params=ana, json=about | {"preview": True})) == ["2222"]
    assert app.post(f"{path}/forget", params=ana, json=about).json()["erased"]
    assert codes(app.get(f"{path}/recall", params={"user": "ben", "query": "safe code"})) == ["1111", "3333"]
    assert codes(app.get(f"{path}/held", params=ana)) == []


def test_only_an_admin_has_the_model_review_what_is_left_alone(admin, as_token, persona, llm):
    line = persona.perceive("I have been off work with depression since May.")
    persona.perceive("Please forget that.")
    path = f"/api/personas/{persona.name}/left-alone/review"
    review_with(llm, is_request=False)
    assert as_token(scope="write").post(path).status_code == 403
    assert admin.post(path).json()["released"][0]["seq"] == line.seq
