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
