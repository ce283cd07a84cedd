package outbox

import (
	"context"

	"github.com/errand/errand/internal/lane"
	"github.com/errand/errand/internal/store"
)

// StuckAfter returns up to max stuck letters whose key is above after, by key.
// It reads no more than that of either table, even when a platform is down and
// every letter is stuck; || keeps the planner off the primary key.
func (o *Outbox) StuckAfter(ctx context.Context, after string, max int) ([]Stuck, error) {
	from, to := lane.Outbox.Range()
	return store.List(ctx, o.Store, scanStuck, `
		SELECT * FROM (SELECT id, created, attempts, note, payload, 0 AS given_up FROM errand.items
			WHERE attempts > 0 AND id > $1 AND lane || '' >= $3 AND lane || '' < $4 ORDER BY id LIMIT $2) AS failing
		UNION ALL SELECT * FROM (SELECT id, at, attempts, note, payload, 1 AS given_up FROM errand.undelivered
			WHERE id > $1 ORDER BY id LIMIT $2) AS abandoned
		ORDER BY 1 LIMIT $2`, after, max, from, to)
}
