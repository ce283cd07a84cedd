-- THE TRACE OF TOOL CALLS

-- In format 1 any user could turn the trace of tool calls on. Now the program must allow that.
UPDATE errand.workspaces SET debug = 0 WHERE debug <> 0;

-- FILES

-- The conversation in which the model made the file, with which it is deleted.
ALTER TABLE errand.files ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
CREATE INDEX files_conversation ON errand.files (conversation) WHERE conversation <> '';
-- Adds up a workspace's files without visiting them.
CREATE INDEX files_size ON errand.files (path, size);

-- Files that are stored ahead of their message. One that is still here when due is deleted.
CREATE TABLE errand.staged (
  path BLOB PRIMARY KEY,
  due  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX staged_due ON errand.staged (due);

-- MCP

-- A row whose name starts with "@" holds a user's sign-in to one of the operator's servers.
ALTER TABLE errand.servers ADD COLUMN instructions BLOB NOT NULL DEFAULT '';
-- What signing in gave, encrypted.
ALTER TABLE errand.servers ADD COLUMN tokens BLOB NOT NULL DEFAULT '';
-- Until this time, one node has the right to refresh the tokens.
ALTER TABLE errand.servers ADD COLUMN leased INTEGER NOT NULL DEFAULT 0;

-- Sign-ins to MCP servers that have begun.
CREATE TABLE errand.sign_ins (
  id           TEXT NOT NULL PRIMARY KEY, -- a digest of the secret that takes the next step
  workspace    TEXT NOT NULL,
  conversation TEXT NOT NULL,
  server       TEXT NOT NULL, -- the name of its row in servers, or empty before it has one
  wait         TEXT NOT NULL, -- the key of the call that waits for it, or empty
  opened       INTEGER NOT NULL,
  expires      INTEGER NOT NULL,
  sealed       BLOB NOT NULL
);
CREATE INDEX sign_ins_workspace ON errand.sign_ins (workspace, server);

-- LANES, LETTERS AND HOOKS

-- Lanes of one kind and room share a number of places: a platform's outboxes,
-- a hook's events, the inboxes that hold only background work.
ALTER TABLE errand.lanes ADD COLUMN room TEXT NOT NULL DEFAULT '';
-- In a cluster: until when the last offer of a lane to the nodes stands.
ALTER TABLE errand.lanes ADD COLUMN offered INTEGER NOT NULL DEFAULT 0;
CREATE INDEX lanes_waiting ON errand.lanes ((substr(key, 1, 1) || room), workspace, due) WHERE owner = 0;
CREATE INDEX lanes_inboxes ON errand.lanes (workspace) WHERE substr(key, 1, 1) = 'i';

-- 1 when the item must not be tried before it is due.
ALTER TABLE errand.items ADD COLUMN firm INTEGER NOT NULL DEFAULT 0;

-- When the letter was given up, or 0 if format 1 did not say.
ALTER TABLE errand.undelivered ADD COLUMN ended INTEGER NOT NULL DEFAULT 0;

-- The last reset or deletion of a workspace or a conversation, by its digest.
-- The writes of hooks and commands check it.
CREATE TABLE errand.resets (
  key   TEXT PRIMARY KEY,
  epoch INTEGER NOT NULL -- its time, or later so that it always grows; 0 for none
) WITHOUT ROWID;

-- The tool calls that hooks and commands have made, so that a rerun repeats none.
CREATE TABLE errand.executed (
  key          TEXT PRIMARY KEY,
  workspace    TEXT NOT NULL,
  conversation TEXT NOT NULL,
  at           INTEGER NOT NULL,
  arguments    TEXT NOT NULL, -- their digest
  state        TEXT NOT NULL, -- begun, done or failed
  result       BLOB NOT NULL
);
CREATE INDEX executed_workspace ON errand.executed (workspace);
CREATE INDEX executed_at ON errand.executed (at);

-- THE RECORD

ALTER TABLE errand.conversations ADD COLUMN title BLOB NOT NULL DEFAULT '';
-- The time of its last entry when the index last looked, or 0 if it has yet to look.
ALTER TABLE errand.conversations ADD COLUMN active INTEGER NOT NULL DEFAULT 0;
CREATE INDEX conversations_active ON errand.conversations (active, key);

-- The turns that have ended lately. ended and turn are those of the last entry.
CREATE TABLE errand.turns (
  ended        INTEGER NOT NULL,
  turn         TEXT NOT NULL,
  conversation TEXT NOT NULL, -- '' once it is erased
  seq          INTEGER NOT NULL,
  millis       INTEGER NOT NULL,
  input        INTEGER NOT NULL,
  output       INTEGER NOT NULL,
  reason       TEXT NOT NULL,
  failed       INTEGER NOT NULL,
  adopted      INTEGER NOT NULL, -- 1 for a failure from format 1, which the table stats has counted
  PRIMARY KEY (ended, turn)
) WITHOUT ROWID;
CREATE INDEX turns_failed ON errand.turns (ended, turn) WHERE failed = 1;
CREATE INDEX turns_failed_in ON errand.turns (conversation, ended, turn) WHERE failed = 1;

-- The sums of those turns, by the minute.
CREATE TABLE errand.totals (
  minute   INTEGER PRIMARY KEY,
  turns    INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  millis   INTEGER NOT NULL,
  slowest  INTEGER NOT NULL,
  input    INTEGER NOT NULL,
  output   INTEGER NOT NULL
);

-- For searching ids in any case.
CREATE INDEX conversations_folded ON errand.conversations (lower(workspace), workspace);
CREATE INDEX tasks_folded ON errand.tasks (lower(workspace), workspace);
CREATE INDEX workspaces_folded ON errand.workspaces (lower(key), key);

-- SUMMARIES AND SEARCH

-- These tables are made from a conversation's log, and go with the conversation,
-- also when a node of the first release deletes it.

-- A summary that is written, and waits for a good moment to enter the log.
CREATE TABLE errand.summaries (
  conversation TEXT PRIMARY KEY REFERENCES errand.conversations (key) ON DELETE CASCADE,
  basis        TEXT NOT NULL, -- the state of the log that it fits
  entry        BLOB NOT NULL
);

-- How far a conversation's words are indexed.
CREATE TABLE errand.indexed (
  conversation TEXT PRIMARY KEY REFERENCES errand.conversations (key) ON DELETE CASCADE,
  last         INTEGER NOT NULL,
  fresh        INTEGER NOT NULL -- the entry of its latest /new, or 0
) WITHOUT ROWID;

-- Which entries, of a run that ends with last, hold which words. A word is stored as a hash.
-- The key keeps together what one search reads.
CREATE TABLE errand.postings (
  workspace    TEXT NOT NULL,
  conversation TEXT NOT NULL REFERENCES errand.conversations (key) ON DELETE CASCADE,
  shard        INTEGER NOT NULL,
  last         INTEGER NOT NULL,
  at           INTEGER NOT NULL, -- the time of last
  data         BLOB NOT NULL,
  PRIMARY KEY (workspace, shard, conversation, last)
) WITHOUT ROWID;
CREATE INDEX postings_conversation ON errand.postings (conversation, last);

-- The entries that were withdrawn from the model, and that no search finds.
CREATE TABLE errand.hidden (
  conversation TEXT NOT NULL REFERENCES errand.conversations (key) ON DELETE CASCADE,
  last         INTEGER NOT NULL,
  first        INTEGER NOT NULL,
  PRIMARY KEY (conversation, last, first)
) WITHOUT ROWID;

-- USAGE

-- The tokens of turns that nobody asked for, which have a bound of their own.
ALTER TABLE errand.usage ADD COLUMN unattended INTEGER NOT NULL DEFAULT 0;
ALTER TABLE errand.usage ADD COLUMN cache_write INTEGER NOT NULL DEFAULT 0;

-- Each model call of an account adds a row, so that turns never contend for one.
-- Upkeep sums those of an account, day and model into the row whose part is 0.
CREATE TABLE errand.charges (
  account     BLOB NOT NULL,
  day         INTEGER NOT NULL,
  model       BLOB NOT NULL,
  part        INTEGER NOT NULL, -- random, and negative while it is being summed
  input       INTEGER NOT NULL,
  cached      INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  output      INTEGER NOT NULL,
  PRIMARY KEY (account, day, model, part)
) WITHOUT ROWID;
CREATE INDEX charges_loose ON errand.charges (part) WHERE part <> 0;

-- WAITS

-- The table of approvals holds every kind of wait. An approval's kind is ''.
ALTER TABLE errand.approvals ADD COLUMN kind TEXT NOT NULL DEFAULT '';
-- For a sub-agent, and for a wait that one opened, the code of the outermost sub-agent. The conversation is still the user's.
ALTER TABLE errand.approvals ADD COLUMN root TEXT NOT NULL DEFAULT '';
CREATE INDEX approvals_kind ON errand.approvals (kind, expires) WHERE status = 'open';
CREATE INDEX approvals_settled ON errand.approvals (decided) WHERE status <> 'open';
-- 1 once staff have taken one of its conversations over, so that other turns need not look.
ALTER TABLE errand.workspaces ADD COLUMN staffed INTEGER NOT NULL DEFAULT 0;
-- For a sub-agent's conversation, the key of the user's. It is its own key for one that is not kept.
ALTER TABLE errand.conversations ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX approvals_waiting ON errand.approvals (workspace, conversation) WHERE status = 'open';
ALTER TABLE errand.answers ADD COLUMN conversation TEXT NOT NULL DEFAULT '';
