-- Locking a row here takes a turn at a job. Advisory locks won't do, since any login could hold those.
CREATE TABLE log.mutex (job text PRIMARY KEY);

INSERT INTO log.mutex VALUES ('erasing'), ('signing'), ('granting'), ('drilling'), ('upkeep'), ('leasing'), ('seating');
