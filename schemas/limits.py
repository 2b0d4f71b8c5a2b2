"""The bounds on what a caller may send. docs/limits.md lists them, and memory.perceive repeats the first four."""

MAX_TEXT_BYTES = 1_048_576
MAX_LABEL_CHARS = 256
FIRST_YEAR = 1000
LAST_YEAR = 2999

MAX_NAME_CHARS = 100
MAX_IDENTITY_CHARS = 20_000
MAX_REASON_CHARS = 1_000
MAX_QUERY_CHARS = 10_000
MAX_RECALLED = 1_000
MAX_FACT_BYTES = 2_000
MAX_PINNED_CHARS = 800
MAX_AXIOM_CHARS = 600
MAX_OPEN_PROPOSALS = 100
MAX_STAGE_CHARS = 60
MAX_RECIPIENTS = 1_000
MAX_REDONE_SCENES = 1_000
# For a conclusion, its steps together, and each note on its outcome. memory.add_forecast repeats the first two.
MAX_FORECAST_BYTES = 2_000
MAX_FORECAST_LINKS = 20
MAX_IMPORTED_FORECASTS = 50_000
MAX_TRACK_RECORD_BYTES = 64 * 1024**2

# Leaves room for the longest text with every character escaped.
MAX_LINE_BYTES = 8 * MAX_TEXT_BYTES
MAX_FILE_BYTES = 4 * 1024**3
MAX_IMPORTED_MESSAGES = 2_000_000
MAX_IMPORTED_STATEMENTS = 10_000
# One conversation of a JSON export, or a whole card or agent file.
MAX_RECORD_CHARS = 64_000_000
MAX_JSON_DEPTH = 100
MAX_ZIP_RATIO = 200
MAX_FILES_INSIDE = 200_000

MAX_SQL_ROWS = 1_000_000
SQL_TIMEOUT_S = 60
