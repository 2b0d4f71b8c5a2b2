from contextlib import closing
from datetime import UTC
from typing import NamedTuple

import pytest

from memory_platform import InvalidInputError
from memory_platform.importers.reading import Choices, stage_files
from memory_platform.importers.staging import Staging
from memory_platform.schemas.values import in_zone


class Read(NamedTuple):
    format: str
    # Each is (time, speaker, role, text).
    messages: list
    conversations: list
    skipped: dict
    statements: list
    notes: list

    @property
    def texts(self):
        return [message[3] for message in self.messages]

    @property
    def times(self):
        return [message[0] for message in self.messages]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(tmp_path):
    """Reads a file as an import does, short of the database."""

    def read(path, **choices):
        with closing(Staging(tmp_path)) as staging:
            stage_files(staging, [path], Choices(**choices), None)
            files = staging.files
            said = [each.perception for file in files for batch in staging.batches(file) for each in batch]
        return Read(
            files[0].format,
            [(p.at and in_zone(p.at, UTC).isoformat(), p.speaker, p.role, p.text) for p in said],
            list(dict.fromkeys(perception.conversation for perception in said)),
            {reason: each.count for file in files for reason, each in file.skipped.items()},
            [each.body for file in files for each in file.statements],
            staging.notes,
        )

    return read


@pytest.fixture
def refusal(read):
    def refusal(path, **choices):
        with pytest.raises(InvalidInputError) as raised:
            read(path, **choices)
        return str(raised.value)

    return refusal


@pytest.fixture
def bring(platform, persona):
    """Imports into the test's persona."""
    return lambda *paths, **options: platform.import_files(paths, persona.name, **options)


@pytest.fixture
def logged(persona):
    return lambda type="message": [event.body for event in persona.log(types=[type])]
