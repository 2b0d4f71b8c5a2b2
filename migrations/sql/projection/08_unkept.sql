-- The latest reply of each chat client's conversation, until a request or the end of the scene settles it.
CREATE TABLE projection.unkept (LIKE projection.uncut INCLUDING ALL);
