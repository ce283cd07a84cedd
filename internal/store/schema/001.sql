-- Times are Unix milliseconds. TEXT holds only keys that errand made; whatever
-- a user or a model wrote is a BLOB, since Postgres refuses NUL in text.

-- A lane is an ordered queue with one owner: a conversation's inbox, a chat's
-- outbox, or a conversation's hook events. It exists only while it has work.
CREATE TABLE errand.lanes (
  key       TEXT PRIMARY KEY,
  workspace TEXT NOT NULL,
  owner     INTEGER NOT NULL, -- a node, or 0
  token     INTEGER NOT NULL, -- names the owner's claim; each of its writes checks this
  mark      INTEGER NOT NULL, -- names the claim's last write
  due       INTEGER NOT NULL, -- without an owner: when to find one
  tail      INTEGER NOT NULL  -- the last item's seq
) WITHOUT ROWID;
CREATE INDEX lanes_due ON errand.lanes (due) WHERE owner = 0;

CREATE TABLE errand.items (
  lane      TEXT NOT NULL,
  seq       INTEGER NOT NULL,
  id        TEXT NOT NULL,
  workspace TEXT NOT NULL,
  created   INTEGER NOT NULL,
  due       INTEGER NOT NULL,
  attempts  INTEGER NOT NULL,
  stopped   INTEGER NOT NULL,
  note      BLOB NOT NULL, -- why the last attempt failed
  payload   BLOB NOT NULL,
  data      BLOB NOT NULL, -- a file's content
  PRIMARY KEY (lane, seq)
);
CREATE INDEX items_stuck ON errand.items (id) WHERE attempts > 0;

-- Outbox items that were given up.
CREATE TABLE errand.undelivered (
  id        TEXT PRIMARY KEY,
  workspace TEXT NOT NULL,
  at        INTEGER NOT NULL, -- when it was queued
  attempts  INTEGER NOT NULL,
  note      BLOB NOT NULL,
  payload   BLOB NOT NULL,
  data      BLOB NOT NULL
);
CREATE INDEX undelivered_at ON errand.undelivered (at);

-- Digests of accepted messages' ids.
CREATE TABLE errand.seen (
  key TEXT PRIMARY KEY,
  at  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX seen_at ON errand.seen (at);

-- The outcomes of Ask.
CREATE TABLE errand.answers (
  key       TEXT PRIMARY KEY,
  workspace TEXT NOT NULL,
  at        INTEGER NOT NULL,
  payload   BLOB NOT NULL
);
CREATE INDEX answers_workspace ON errand.answers (workspace);
CREATE INDEX answers_at ON errand.answers (at);

CREATE TABLE errand.conversations (
  key       TEXT PRIMARY KEY,
  workspace TEXT NOT NULL,
  address   BLOB NOT NULL,
  oldest    INTEGER NOT NULL -- the time of its first entry
) WITHOUT ROWID;
CREATE INDEX conversations_workspace ON errand.conversations (workspace);
CREATE INDEX conversations_oldest ON errand.conversations (oldest);

CREATE TABLE errand.log (
  conversation TEXT NOT NULL,
  seq          INTEGER NOT NULL,
  turn         TEXT NOT NULL,
  floor        INTEGER NOT NULL, -- the first entry that the model still sees
  at           INTEGER NOT NULL,
  entry        BLOB NOT NULL,
  PRIMARY KEY (conversation, seq)
);

-- What was said in the chats of platforms that keep no history themselves.
CREATE TABLE errand.feed (
  conversation TEXT NOT NULL,
  seq          INTEGER NOT NULL,
  workspace    TEXT NOT NULL,
  at           INTEGER NOT NULL,
  item         BLOB NOT NULL,
  PRIMARY KEY (conversation, seq)
);
CREATE INDEX feed_workspace ON errand.feed (workspace);
CREATE INDEX feed_at ON errand.feed (at);

CREATE TABLE errand.workspaces (
  key     TEXT PRIMARY KEY,
  version INTEGER NOT NULL, -- changes with its memories and MCP servers
  zone    TEXT NOT NULL,
  debug   INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE errand.memories (
  workspace TEXT NOT NULL,
  key       BLOB NOT NULL,
  secret    INTEGER NOT NULL,
  size      INTEGER NOT NULL,
  value     BLOB NOT NULL,
  PRIMARY KEY (workspace, key)
) WITHOUT ROWID;

-- Every value that was ever marked secret, for masking.
CREATE TABLE errand.secrets (
  workspace TEXT NOT NULL,
  digest    TEXT NOT NULL,
  value     BLOB NOT NULL,
  PRIMARY KEY (workspace, digest)
) WITHOUT ROWID;

CREATE TABLE errand.servers (
  workspace TEXT NOT NULL,
  name      TEXT NOT NULL,
  listed    INTEGER NOT NULL,
  sealed    BLOB NOT NULL, -- its URL and token, encrypted
  tools     BLOB NOT NULL,
  PRIMARY KEY (workspace, name)
);

CREATE TABLE errand.files (
  path    BLOB PRIMARY KEY,
  type    BLOB NOT NULL,
  size    INTEGER NOT NULL,
  at      INTEGER NOT NULL,
  expires INTEGER NOT NULL, -- 1 for a file that belongs to a message, and ages with it
  object  TEXT NOT NULL,    -- its key in the bucket, or '' when data holds it
  data    BLOB NOT NULL
);
CREATE INDEX files_at ON errand.files (at) WHERE expires = 1;

-- Objects to delete from the bucket.
CREATE TABLE errand.trash (
  object TEXT PRIMARY KEY,
  due    INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX trash_due ON errand.trash (due);

CREATE TABLE errand.tasks (
  workspace TEXT NOT NULL,
  id        TEXT NOT NULL,
  due       INTEGER NOT NULL,
  paused    INTEGER NOT NULL,
  task      BLOB NOT NULL,
  PRIMARY KEY (workspace, id)
) WITHOUT ROWID;
CREATE INDEX tasks_due ON errand.tasks (due) WHERE paused = 0;

CREATE TABLE errand.approvals (
  code         TEXT PRIMARY KEY,
  workspace    TEXT NOT NULL,
  conversation TEXT NOT NULL,
  expires      INTEGER NOT NULL,
  status       TEXT NOT NULL,
  decided      INTEGER NOT NULL,
  decider      BLOB NOT NULL,
  request      BLOB NOT NULL
);
CREATE INDEX approvals_workspace ON errand.approvals (workspace);
CREATE INDEX approvals_open ON errand.approvals (expires) WHERE status = 'open';

CREATE TABLE errand.usage (
  workspace TEXT NOT NULL,
  day       INTEGER NOT NULL, -- days since 1970, in UTC
  input     INTEGER NOT NULL,
  cached    INTEGER NOT NULL,
  output    INTEGER NOT NULL,
  PRIMARY KEY (workspace, day)
) WITHOUT ROWID;

-- Totals of all workspaces, by the minute.
CREATE TABLE errand.stats (
  minute   INTEGER PRIMARY KEY,
  turns    INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  millis   INTEGER NOT NULL, -- the sum of the turns' durations
  slowest  INTEGER NOT NULL,
  input    INTEGER NOT NULL,
  output   INTEGER NOT NULL,
  depth    INTEGER NOT NULL  -- the most messages that were seen waiting
);

CREATE TABLE errand.state (
  key     BLOB PRIMARY KEY,
  version INTEGER NOT NULL,
  expires INTEGER NOT NULL, -- or 0
  value   BLOB NOT NULL
);
CREATE INDEX state_expires ON errand.state (expires) WHERE expires > 0;
