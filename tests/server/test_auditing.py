import zipfile

from memory_platform import verify_pack


def test_a_pack_is_exported_to_an_admin_only(persona, as_token, tmp_path):
    persona.perceive("My kayak is blue.")
    path = f"/api/personas/{persona.name}/pack"
    for rights in ({"scope": "read", "auditor": True}, {"scope": "write"}):
        assert as_token(**rights).get(path).status_code == 403
    response = as_token(scope="admin", personas=[persona.name]).get(path)
    assert response.headers["content-type"] == "application/zip"
    (tmp_path / "pack.zip").write_bytes(response.content)
    assert verify_pack(tmp_path / "pack.zip").ok
    with zipfile.ZipFile(tmp_path / "pack.zip") as pack:
        assert any(b"kayak" in pack.read(name) for name in pack.namelist())


def test_a_log_is_verified_for_its_admin_and_a_receipt_for_anyone(platform, persona, as_token):
    own, reader = as_token(scope="admin", personas=[persona.name]), as_token(scope="read", personas=[persona.name])
    seq = persona.perceive("A slip.").seq
    receipt = own.post(f"/api/personas/{persona.name}/forget", json={"seqs": [seq]}).json()["receipt"]
    assert own.post("/api/verify", json={"persona": persona.name}).json()["erased"] == 1
    assert reader.post("/api/verify", json={"receipt": receipt}).json()["ok"]
    assert not reader.post("/api/verify", json={"receipt": receipt | {"pending": []}}).json()["ok"]

    other = platform.create_persona(f"other than {persona.name}").name
    refusals = [
        own.post("/api/verify"),
        own.post("/api/scrub"),
        reader.post("/api/verify", json={"persona": persona.name}),
        own.post("/api/verify", json={"persona": other}),
        own.post("/api/verify", json={"receipt": {"id": "x"}}),
    ]
    assert [each.status_code for each in refusals] == [403, 403, 403, 404, 400]
