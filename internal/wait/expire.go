package wait

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
)

// expireAtOnce is how many requests one run of the job ends.
const expireAtOnce = 64

// Expire is the job that ends the requests whose time is up. While none is, it reads one entry of an index.
func (ws *Waits) Expire(ctx context.Context, now time.Time) (time.Time, error) {
	soonest, err := ws.soonest(ctx, 0)
	if err != nil || soonest.IsZero() || soonest.After(now) {
		return soonest, err
	}
	due, err := ws.list(ctx, `status = 'open' AND expires <= $1 AND kind || '' IN ('', 'outside', 'subagent', 'person', 'takeover')
		ORDER BY expires LIMIT $2`, now.UnixMilli(), expireAtOnce)
	if err != nil {
		return now, err
	}
	if len(due) == 0 { // what is overdue is of a kind that only a later release knows
		return ws.soonest(ctx, now.UnixMilli())
	}
	var expiring errgroup.Group
	for _, r := range due {
		expiring.Go(func() error { return ws.expire(ctx, &r) })
	}
	return now, expiring.Wait()
}

// soonest returns the first expiry after a Unix millisecond, or the zero time.
func (ws *Waits) soonest(ctx context.Context, after int64) (time.Time, error) {
	expires := int64(-1)
	_, err := ws.Store.Get(ctx, store.Select(`SELECT expires FROM errand.approvals WHERE status = 'open' AND expires > $1 ORDER BY expires LIMIT 1`, after).To(&expires))
	return queue.At(expires), err
}

func (ws *Waits) expire(ctx context.Context, r *Request) error {
	w := &store.Write{}
	switch r.Kind {
	case Approval:
		ws.decide(w, r, Expired, "", "expired, which counts as denied", "")
	case Takeover:
		ws.handBack(w, r, Expired)
	case Person:
		ws.close(w, r, Expired, "")
	default:
		ws.settle(w, r, Expired, inbox.Report{Text: "Error: the wait expired, and no result came.", IsError: true})
	}
	if err := ws.Store.Commit(ctx, w); !errors.Is(err, errandtype.ErrDecided) {
		return err
	}
	return nil
}

// Overdue reports whether a request should have expired.
func (ws *Waits) Overdue(ctx context.Context) (bool, error) {
	soonest, err := ws.soonest(ctx, 0)
	return !soonest.IsZero() && !soonest.After(time.Now()), err
}
