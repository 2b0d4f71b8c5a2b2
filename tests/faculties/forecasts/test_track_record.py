import pytest

from benchmarks.forecasters import simulated_record
from memory_platform import InvalidInputError, NotFoundError
from memory_platform.importers.reading import Choices
from memory_platform.importers.track_record import read_track_record
from memory_platform.schemas.settings import Settings

HEADER = "conclusion,probability,created,due,outcome\n"
CLEAN = HEADER + "Café opens,0.8,2025-03-01,2025-03-14,verified\n下雨,0.25,2025-03-02,2025-04-01,\n"


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "record.csv").write_bytes(text.encode(encoding))
        return tmp_path / "record.csv"

    return write


def read(path, **choices):
    rows, _ = read_track_record(path, path.parent, Choices(**choices), Settings())
    return rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        (
            "My record\n\nConclusion;Probability;Created;Due;Outcome\n"
            "Café opens;0,8;01.03.2025;14.03.2025;Verified\n下雨;0,25;02.03.2025;01.04.2025;\n;;;;\n",
            "utf-8-sig",
        ),
        (
            "due\tcreated\tprediction\tconfidence\tresult\n"
            "3/14/25\t3/1/25\tCafé opens\t80 %\tTRUE\n4/1/25\t3/2/25\t下雨\t25%\n",
            "utf-8",
        ),
        (
            "预测,概率,创建日期,到期日,结果\n"
            "Café opens,高,2025年3月1日,2025年3月14日,应验\n下雨,低,2025年3月2日,2025年4月1日,待验证\n",
            "gb18030",
        ),
        (HEADER + 'Café opens,80,1 March 2025,"Mar 14, 2025",yes\n下雨,25,45718,20250401,N/A\n', "utf-8"),
    ],
    ids=["utf-16", "german", "american", "chinese", "mixed"],
)
def test_a_record_reads_the_same_however_it_was_saved(file, text, encoding):
    clean = read(file(CLEAN))
    assert [(row.forecast.probability, row.verdict and row.verdict.status) for row in clean] == [
        (0.8, "verified"),
        (0.25, None),
    ]
    assert read(file(text, encoding)) == clean


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("x,70,2025-03-01,2025-03-02,", "line 4.*doesn't look like percentages"),
        ("x,likely,2025-03-01,2025-03-02,", "line 4.*probability 'likely'"),
        ("x,0.5,01/02/2025,03/04/2025,", "line 4.*--date-order"),
        ("x,0.5,2025-03-02,2025-03-01,", "line 4.*before it was made"),
        ("x,0.5,2025-03-01,2025-03-02,maybe", "line 4.*status 'maybe'"),
        ("x,,2025-03-01,2025-03-02,", 'line 4.*"probability" is empty'),
        ("x,0,5,2025-03-01,2025-03-02,void", "line 4.*6 cells"),
        ("x,0.5", "line 4.*ends before"),
    ],
)
def test_a_bad_row_is_refused_by_its_line_and_nothing_is_written(platform, file, row, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        platform.import_forecasts(file(CLEAN + row), "never made")
    with pytest.raises(NotFoundError):
        platform.persona("never made")


def test_options_settle_columns_and_the_order_of_dates(file):
    path = file("what,probability,created,due\nx,0.5,01/02/2025,03/04/2025\n")
    with pytest.raises(InvalidInputError, match="--column conclusion=NAME"):
        read(path)
    assert read(path, columns={"conclusion": "what"}, date_order="mdy")[0].forecast.created_at.month == 1


def test_a_later_copy_adds_only_what_is_new_and_overrules_and_resurrects_nothing(platform, persona, file):
    def counts(text):
        imported = platform.import_forecasts(file(text), persona.name)
        return imported.added, imported.duplicates, imported.resolved, len(imported.notes)

    assert counts(CLEAN) == (2, 0, 1, 0)
    head = persona.head
    assert (counts(CLEAN), persona.head) == ((0, 2, 0, 0), head)
    later = CLEAN.replace("04-01,", "04-01,partial") + CLEAN.splitlines()[1]
    assert counts(later) == (1, 2, 2, 0)
    first, twin, _ = persona.forecasts.list()
    persona.forecasts.resolve(first.id, "not_happened")
    persona.forget(twin.seq)
    assert counts(later) == (0, 3, 0, 1)
    assert [each.status for each in persona.forecasts.list()] == ["not_happened", "void", "partial"]


def test_sql_and_python_score_a_record_alike_and_it_corrects_the_next_forecast(platform, persona, file):
    outcomes = {1: "verified", 0: "not_happened"}
    lines = [
        f"Claim {n},{each.probability:.3f},{each.created_at},{each.resolved_at},"
        f"{['', 'partial', 'void'][n % 50] if n % 50 < 3 else outcomes[each.outcome]},tag{n % 2}\n"
        for n, each in enumerate(simulated_record(200, 1, sharpness=4))
    ]
    platform.import_forecasts(file(HEADER.replace("\n", ",tags\n") + "".join(lines)), persona.name)
    score = persona.forecasts.score()
    rows = {row["name"]: row for row in platform.sql(f"SELECT * FROM calibration WHERE persona = '{persona.name}'")}
    assert (score.resolved, score.overdue, len(rows)) == (192, 4, 7)
    for field in ("resolved", "brier", "needed", "overdue", "overdue_share", "brier_if_overdue_failed"):
        assert rows["all"][field] == pytest.approx(getattr(score, field))
    for group in (*score.by_band, *score.by_type, *score.by_tag):
        assert {field: rows[group.name][field] for field in vars(group)} == pytest.approx(vars(group))
    assert 0.6 < persona.forecasts.add("Next claim", 0.95, "2999-01-01").corrected_probability < 0.88
    assert platform.replay(persona.name, check=True).ok
