package queue

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/store"
)

// ErrOwned fails a write that needs a lane to be at rest.
var ErrOwned = errors.New("a worker has the lane")

// An Item is one piece of work.
type Item struct {
	Lane      string // its key; an item that came in hand lacks it
	Seq       int64
	ID        string
	Workspace string
	Created   time.Time
	Stopped   bool
	Payload   []byte
	Data      []byte

	// These belong to the lane's worker, which stores them with Claim.Save.
	Due      time.Time
	Firm     bool // it must not be tried before Due
	Attempts int
	Note     string

	// Hint travels with an item that stays in hand, and is not stored.
	Hint any
}

// itemColumns are followed by data, or by an empty string to leave it unread.
const itemColumns = `lane, seq, id, workspace, created, stopped, payload, due, firm, attempts, note`

func scanItem(item *Item, r store.Row) error {
	var created, stopped, due, firm int64
	err := r.Scan(&item.Lane, &item.Seq, &item.ID, &item.Workspace, &created, &stopped, &item.Payload, &due, &firm, &item.Attempts, &item.Note, &item.Data)
	item.Created, item.Stopped, item.Due, item.Firm = time.UnixMilli(created), stopped != 0, time.UnixMilli(due), firm != 0
	return err
}

func only(items []Item, err error) (*Item, error) {
	if len(items) == 0 || err != nil {
		return nil, err
	}
	return &items[0], nil
}

// Failing returns up to max items of a kind that have had an attempt and whose
// ID is at least from, by ID and without their Data. It reads no more than that,
// even when every item is failing; || keeps the planner off the primary key.
func (l *Lanes) Failing(ctx context.Context, kind Kind, from string, max int) ([]Item, error) {
	first, end := kind.Range()
	return store.List(ctx, l.store, scanItem, `SELECT `+itemColumns+`, '' FROM errand.items
		WHERE attempts > 0 AND id >= $1 AND lane || '' >= $3 AND lane || '' < $4 ORDER BY id LIMIT $2`, from, max, first, end)
}

// Payloads returns what a workspace has queued, of every kind.
func (l *Lanes) Payloads(ctx context.Context, workspace string) ([][]byte, error) {
	return store.List(ctx, l.store, func(payload *[]byte, r store.Row) error { return r.Scan(payload) },
		`SELECT payload FROM errand.items WHERE workspace = $1`, workspace)
}

// Count returns how many items of a kind there are, those in progress included.
func (l *Lanes) Count(ctx context.Context, kind Kind) (n int, err error) {
	from, to := kind.Range()
	_, err = l.store.Get(ctx, store.Select(`SELECT count(*) FROM errand.items WHERE lane >= $1 AND lane < $2`, from, to).To(&n))
	return n, err
}

// AnyOf is the query that gives 1 if a lane holds an item of the workspace.
func AnyOf(key, workspace string) store.Statement {
	return store.Select(`SELECT 1 FROM errand.items WHERE lane = $1 AND workspace = $2 LIMIT 1`, key, workspace)
}

// Hasten adds to w the statements that make an item due now. The write fails with gone if there is none.
func (l *Lanes) Hasten(w *store.Write, item *Item, gone error) {
	l.Nudge(w, item.Lane)
	w.Require(gone, `UPDATE errand.items SET due = 0 WHERE lane = $1 AND id = $2`, item.Lane, item.ID)
}

// Withdraw adds to w the statements that delete an item which no worker can have
// begun again. The write fails with ErrOwned, or with gone if there is no such item.
func (l *Lanes) Withdraw(w *store.Write, item *Item, gone error) {
	w.Require(gone, `UPDATE errand.lanes SET due = 0, tail = tail + 1 WHERE key = $1`, item.Lane)
	w.Require(gone, `DELETE FROM errand.items WHERE lane = $1 AND id = $2`, item.Lane, item.ID)
	w.Require(ErrOwned, `UPDATE errand.lanes SET mark = mark WHERE key = $1 AND owner = 0`, item.Lane)
	w.After(l.Wake)
}

// Discard adds to w the statements that drop its workspace's items from a lane,
// and take the lane from its owner.
func (l *Lanes) Discard(w *store.Write, key string) {
	w.Exec(`UPDATE errand.lanes SET owner = 0, token = 0, due = 0
		WHERE key = $1 AND EXISTS (SELECT 1 FROM errand.items WHERE lane = $1 AND workspace = $2)`, key, w.Workspace)
	w.Exec(`DELETE FROM errand.items WHERE lane = $1 AND workspace = $2`, key, w.Workspace)
	l.announceRevoked(w)
}

// MarkStopped adds to w the statement that marks its workspace's items of one kind
// as stopped. Their workers keep their lanes.
func MarkStopped(w *store.Write, kind Kind) {
	from, to := kind.Range()
	w.Exec(`UPDATE errand.items SET stopped = 1 WHERE workspace = $1 AND lane >= $2 AND lane < $3`, w.Workspace, from, to)
}

// Standing is the condition, for a statement elsewhere, that the item with the
// lane and seq in two parameters is there and is not stopped.
func Standing(lane, seq string) string {
	return `EXISTS (SELECT 1 FROM errand.items WHERE lane = ` + lane + ` AND seq = ` + seq + ` AND stopped = 0)`
}

// RequireUnstopped makes w fail with gone unless a lane still holds the item with the given id, not stopped.
func (l *Lanes) RequireUnstopped(w *store.Write, key, id string, gone error) {
	w.Require(gone, `UPDATE errand.items SET stopped = 0 WHERE lane = $1 AND id = $2 AND stopped = 0`, key, id)
}
