package queue

import "github.com/errand/errand/internal/store"

const revokeTopic = "revoke"

// A Stopper is who stopped an item.
type Stopper int

// Who can stop an item. The column stopped holds that, plus four times the lane's tail at the time.
const (
	ByUser  Stopper = 1
	ByStaff Stopper = 2
)

// StopFirst adds to w the statements that mark a lane's first item as stopped and
// restart its worker. If there is none the write fails with idle, unless that is nil.
func (l *Lanes) StopFirst(w *store.Write, key string, by Stopper, idle error) {
	w.Require(idle, `UPDATE errand.items SET stopped = $2 + 4 * (SELECT tail FROM errand.lanes WHERE key = $1)
		WHERE lane = $1 AND seq = (SELECT min(seq) FROM errand.items WHERE lane = $1 AND stopped = 0)`, key, int(by))
	l.Restart(w, key)
}

// Restart adds to w the statement that voids a lane's claim, so that its worker can
// write nothing more. The same node gets a new claim, as it alone knows what the
// worker had shown.
func (l *Lanes) Restart(w *store.Write, key string) {
	w.Exec(`UPDATE errand.lanes SET token = CASE owner WHEN 0 THEN 0 ELSE CAST($2 AS BIGINT) END, due = 0 WHERE key = $1`, key, Token())
	l.announceRevoked(w)
}

// StopAll adds to w the statements that mark every item as stopped, in the lanes
// of a kind whose ids a query gives as its column id.
func (l *Lanes) StopAll(w *store.Write, kind Kind, ids string, args ...any) {
	keys := kind.keysOf(ids)
	w.Exec(`UPDATE errand.items SET stopped = 1 WHERE lane IN `+keys, args...)
	w.Exec(`UPDATE errand.lanes SET owner = 0, token = 0, due = 0 WHERE key IN `+keys, args...)
	l.announceRevoked(w)
}

// DropAll is like StopAll, but deletes the items.
func (l *Lanes) DropAll(w *store.Write, kind Kind, ids string, args ...any) {
	keys := kind.keysOf(ids)
	w.Exec(`DELETE FROM errand.items WHERE lane IN `+keys, args...)
	w.Exec(`DELETE FROM errand.lanes WHERE key IN `+keys, args...)
	l.announceRevoked(w)
}

func (k Kind) keysOf(ids string) string {
	return `(SELECT '` + string(k) + `' || id FROM (` + ids + `) AS ids)`
}

// StopOf returns who stopped an item, and the Seq of the last item that had come by then.
func (c *Claim) StopOf(item *Item) (by Stopper, tail int64, err error) {
	var stopped int64
	_, err = c.lanes.store.Get(c.Ctx, store.Select(`SELECT stopped FROM errand.items WHERE lane = $1 AND seq = $2`, c.Key, item.Seq).To(&stopped))
	return Stopper(stopped % 4), stopped / 4, err
}

// Erase adds to w the statements that drop its workspace's items of one kind.
func (l *Lanes) Erase(w *store.Write, kind Kind) {
	from, to := kind.Range()
	// An outbox may hold other workspaces' items too, so its next owner ends it.
	w.Exec(`UPDATE errand.lanes SET owner = 0, token = 0, due = 0
		WHERE key IN (SELECT lane FROM errand.items WHERE workspace = $1 AND lane >= $2 AND lane < $3)`, w.Workspace, from, to)
	w.Exec(`DELETE FROM errand.items WHERE workspace = $1 AND lane >= $2 AND lane < $3`, w.Workspace, from, to)
	if kind == Inbox { // which must no longer count among the workspace's busy chats
		w.Exec(`DELETE FROM errand.lanes WHERE substr(key, 1, 1) = 'i' AND workspace = $1`, w.Workspace)
	}
	l.announceRevoked(w)
}

// announceRevoked hastens the end of the former workers, whose writes fail anyway.
func (l *Lanes) announceRevoked(w *store.Write) {
	w.After(func() { l.bus.Publish(revokeTopic, nil) })
}

func (l *Lanes) revoked([]byte) { l.Recheck() }

// Nudge adds to w the statement that has a sleeping lane looked at now. A worker
// that is about to put it to sleep wakes again at once.
func (l *Lanes) Nudge(w *store.Write, key string) {
	w.Exec(`UPDATE errand.lanes SET due = 0, tail = tail + 1 WHERE key = $1`, key)
	w.After(l.Wake)
}
