import re
import sys
from pathlib import Path

import pytest

from memory_platform.importers import registry
from tests.importers.files import SAMPLES

LOG = "#irc\n2021-03-14 09:30 <ana> Hello\n2021-03-14 09:31 * ben waves\n"


@pytest.fixture
def install(write, monkeypatch):
    def install(code):
        module = write("site/irc_reader.py", code)
        write("site/irc_reader-1.dist-info/METADATA", "Name: irc-reader\nVersion: 1\n")
        write("site/irc_reader-1.dist-info/entry_points.txt", "[memory_platform.readers]\nirc = irc_reader:READER\n")
        monkeypatch.syspath_prepend(module.parent)
        registry._plugins.cache_clear()

    yield install
    sys.modules.pop("irc_reader", None)
    registry._plugins.cache_clear()


@pytest.fixture
def documented():
    manual = (Path(__file__).parents[2] / "docs" / "importing.md").read_text(encoding="utf-8")
    return next(code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "READER" in code)


def test_the_plugin_in_the_manual_reads_its_format(install, documented, read, write):
    install(documented)
    result = read(write("a.log", LOG))
    assert (result.format, result.skipped) == ("irc", {"actions and notices": 2})
    assert result.messages == [("2021-03-14T09:30:00+00:00", "ana", "user", "Hello")]


def test_a_plugin_that_fails_while_reading_is_named(install, documented, refusal, write):
    install(documented.replace("source.lines()", "source.lines(1 / 0)"))
    assert 'The reader plugin "irc" failed (ZeroDivisionError' in refusal(write("a.log", LOG))


def test_a_plugin_that_does_not_load_stops_no_other_format(install, read, caplog):
    install("import a_package_that_is_missing")
    assert read(SAMPLES / "whatsapp.txt").format == "whatsapp"
    assert 'The reader plugin "irc" did not load' in caplog.text
