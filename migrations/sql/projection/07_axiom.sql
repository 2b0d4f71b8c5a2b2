CREATE TABLE projection.axiom (
    persona uuid NOT NULL,
    seq bigint NOT NULL,
    proposed_at timestamptz NOT NULL,
    replaces bigint,
    approved_seq bigint,
    rejected_seq bigint,
    ended_seq bigint,
    retracted_seq bigint,
    source_seqs bigint[] NOT NULL,
    proposed_by text NOT NULL,
    text text,
    PRIMARY KEY (persona, seq)
);

CREATE VIEW projection.axiom_status AS
SELECT a.*, CASE
    WHEN a.rejected_seq IS NOT NULL THEN 'rejected'
    WHEN a.approved_seq IS NULL THEN 'proposed'
    WHEN a.text IS NOT NULL AND a.ended_seq IS NULL THEN 'approved'
    WHEN EXISTS (
        SELECT FROM projection.axiom later
        WHERE (later.persona, later.approved_seq) = (a.persona, a.ended_seq) AND later.text IS NOT NULL
    ) THEN 'replaced'
    ELSE 'retired'
END AS status
FROM projection.axiom a
WHERE a.retracted_seq IS NULL;
