from tests.importers.files import zipped

CHAT = "02/03/2021, 09:30 - Zoë: The kayak is red\n"


def test_a_file_is_imported_taken_back_and_imported_with_other_options(admin, persona):
    path = f"/api/personas/{persona.name}/imports"
    content = zipped({"_chat.txt": CHAT})
    refusal = admin.post(path, params={"name": "Zoë.zip"}, content=content)
    assert refusal.status_code == 400
    assert refusal.json()["error"]["message"].startswith("Zoë.zip/_chat.txt, line 1: The date")

    imported = admin.post(path, params={"name": "Zoë.zip", "date_order": "mdy"}, content=content).json()
    [listed] = admin.get(path).json()["items"]
    assert (listed["id"], listed["conversations"], listed["first_at"][:10]) == (imported["id"], ["Zoë"], "2021-02-03")
    assert admin.post(f"{path}/undo", json={"ids": [imported["id"]]}).json()["erased"] >= 1

    admin.post(path, params={"name": "Zoë.zip", "date_order": "dmy"}, content=content)
    assert [each["first_at"][:10] for each in admin.get(path).json()["items"]] == ["2021-03-02"]


def test_imports_need_an_admin_and_a_name_with_no_folder(admin, as_token, persona):
    path, writer = f"/api/personas/{persona.name}/imports", as_token(scope="write")
    assert writer.post(path, params={"name": "a.txt"}, content=CHAT).status_code == 403
    assert writer.post(f"{path}/undo", json={"ids": [2]}).status_code == 403
    assert admin.post(path, params={"name": "chats/a.txt"}, content=CHAT).status_code == 400
