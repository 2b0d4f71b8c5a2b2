"""The bounds on what a caller may send. docs/operations.md lists them, and memory.perceive repeats the first five."""

MAX_TEXT_BYTES = 1_048_576
MAX_LABEL_CHARS = 256
FIRST_YEAR = 1000
LAST_YEAR = 2999
# No mistake about time zones puts a message this far ahead.
MAX_HOURS_AHEAD = 48

MAX_NAME_CHARS = 100
MAX_USER_CHARS = 200
MAX_IDENTITY_CHARS = 20_000
MAX_REASON_CHARS = 1_000
MAX_QUERY_CHARS = 10_000
MAX_RECALLED = 1_000
MAX_FACT_BYTES = 2_000
MAX_PINNED_CHARS = 800
MAX_AXIOM_CHARS = 600
MAX_IDENTITY_FILE_BYTES = 100_000
MAX_FILE_ANCHORS = 200
MAX_CHECKED_CHARS = 20_000
MAX_OPEN_PROPOSALS = 100
MAX_STAGE_CHARS = 60
MAX_RECIPIENTS = 1_000
MAX_REDONE_SCENES = 1_000
MAX_TICKS = 1_000_000
MAX_LISTED_STATES = 10_000
# For a conclusion, its steps together, and each note on its outcome. memory.add_forecast repeats the first two.
MAX_FORECAST_BYTES = 2_000
MAX_FORECAST_LINKS = 20
MAX_IMPORTED_FORECASTS = 50_000
MAX_TRACK_RECORD_BYTES = 64 * 1024**2
MAX_DOCUMENT_BYTES = 1_048_576
MAX_DOCUMENT_STATEMENTS = 10_000
MAX_THOUGHT_BYTES = 2_000
MAX_ROLES = 100
MAX_ROLE_FILE_BYTES = 262_144
MAX_TEMPLATE_CHARS = 4_000
MAX_TEMPLATE_SLOTS = 8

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
MAX_ZIPS_INSIDE = 1_000
MAX_ZIP_DEPTH = 3

# A chat request may hold images.
MAX_CHAT_BODY_BYTES = 32 * 1024**2
MAX_BODY_BYTES = MAX_LINE_BYTES
MAX_CHAT_MESSAGES = 10_000
MAX_CHOICES = 8
MAX_OPEN_STREAMS = 256
MAX_SERVER_PROCESSES = 64
MAX_PAGE_ITEMS = 1_000
DEFAULT_REQUESTS_PER_MINUTE = 3_000

MAX_SQL_ROWS = 1_000_000
SQL_TIMEOUT_S = 60

# How long a call waits for a lock that an app's transaction holds.
APP_LOCK_WAIT_S = 3
# An app's transaction is ended at this age if a call is waiting for it, and at the next in any case.
APP_BLOCKING_TRANSACTION_S = 60
APP_TRANSACTION_S = 3_600
# It is also ended after doing nothing for this long. access.limit_logins repeats it.
APP_IDLE_TRANSACTION_S = 300
# Our own work is waited for, unless it has done nothing for this long.
SILENT_HOLDER_S = 60
MAX_HELD_UP_REQUESTS = 128
MAX_INSTRUCTIONS_CHARS = 2_000
MAX_METADATA_BYTES = 2_000
MAX_METADATA_DEPTH = 8
