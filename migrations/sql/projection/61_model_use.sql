-- By day (UTC). It doesn't come from the log, since a call that logged nothing has cost something too.
CREATE TABLE projection.model_use (
    day date NOT NULL,
    purpose text NOT NULL,
    calls bigint NOT NULL,
    unfinished bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL,
    PRIMARY KEY (day, purpose)
) WITH (fillfactor = 50);
