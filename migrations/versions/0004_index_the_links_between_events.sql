-- Index the links between events

CREATE INDEX event_by_link ON log.event USING gin (((sources || saw))) WITH (fastupdate=off) WHERE ((sources || saw) <> '{}'::uuid[]);
