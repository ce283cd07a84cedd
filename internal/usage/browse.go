package usage

import (
	"context"
	"time"

	"github.com/errand/errand/internal/store"
)

// Before returns up to max of the days on which a workspace used tokens, before
// the one that holds the given time. The latest comes first.
func Before(ctx context.Context, s *store.Store, workspace string, before time.Time, max int) ([]Day, error) {
	return store.List(ctx, s, func(d *Day, r store.Row) error {
		var day int64
		err := r.Scan(&day, &d.Input, &d.Cached, &d.Output)
		d.Date = time.Unix(day*secondsPerDay, 0).UTC()
		return err
	}, `SELECT day, input, cached, output FROM errand.usage WHERE workspace = $1 AND day < $2 ORDER BY day DESC LIMIT $3`, workspace, dayOf(before), max)
}
