// Package pace makes model calls at the rate that their provider allows.
//
// Each provider, model and account has a gate. A gate lets every call through
// until one is refused. From then on it limits how many run at once, queues the
// others, and keeps testing whether more would be taken. Nodes share nothing:
// each learns its own part of a limit from the refusals that it gets.
package pace

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/model"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second
	// A parked turn stays away for a quarter of the outage so far, within these bounds.
	shortestPark = 2 * time.Second
	longestPark  = 30 * time.Second
)

// patience is how long failures of e's class are retried before they are an outage.
func patience(e *model.Error) time.Duration {
	if e.Class == model.RateLimited {
		return 20 * time.Second
	}
	return 5 * time.Second
}

// A Caller says whose call it is.
type Caller struct {
	Provider                  model.Provider
	Model, Account, Workspace string
	// Background calls, which nobody is waiting for, give way to the others.
	Background bool
	// Since is that of the first Outage that this call met, if it has been parked.
	// It is then tried once, and stays away longer each time.
	Since time.Time
	// Draining, once it is closed, ends the waiting with queue.ErrDraining.
	Draining <-chan struct{}
}

// An Outage says that a call cannot be made for now.
type Outage struct {
	Err   *model.Error // the latest failure, which may be another call's
	Since time.Time    // when the trouble began for this call
	Retry time.Time    // when to call again
}

func (o *Outage) Error() string { return o.Err.Error() }

func (o *Outage) Unwrap() error { return o.Err }

// Gates paces the model calls of one node.
type Gates struct {
	telemetry *telemetry.Telemetry
	logger    *slog.Logger

	mu    sync.Mutex // guards every gate too
	gates map[key]*gate
}

// New returns gates that have learnt nothing yet.
func New(t *telemetry.Telemetry, logger *slog.Logger) *Gates {
	return &Gates{telemetry: t, logger: logger, gates: map[key]*gate{}}
}

// Do calls attempt when its provider has room, and again after a temporary
// *model.Error. It returns any other result as it is, and an *Outage when the
// provider keeps failing. The end of ctx ends the waiting, with its cause, but
// not an attempt.
func (gs *Gates) Do(ctx context.Context, c Caller, attempt func() error) error {
	g := gs.open(c)
	defer gs.close(g)
	me := &call{Caller: c, began: time.Now()}
	var waited time.Duration
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		if err := g.enter(ctx, me); err != nil {
			return err
		}
		err := g.run(me, attempt)
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || !failure.Temporary() {
			return err
		}
		if me.paced && failure.Class == model.RateLimited {
			pause = firstRetry
		}
		wait := failure.RetryAfter + jitter(pause)
		waited += wait
		parkedBefore := !c.Since.IsZero() && failure.Class == model.Unavailable
		if me.down || parkedBefore || waited > patience(failure) {
			return me.outage(failure, me.failedAt, time.Now().Add(failure.RetryAfter))
		}
		gs.logger.Log(ctx, level(failure), "errand: a model call failed; it will be retried", "error", failure, "after", wait.Round(time.Millisecond))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.Draining:
			return queue.ErrDraining
		}
	}
}

// level keeps rate limits out of the log, since a busy gate meets them all the time.
func level(failure *model.Error) slog.Level {
	if failure.Class == model.RateLimited {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}

// A call is one run of Do.
type call struct {
	Caller
	began    time.Time
	failedAt time.Time  // of its first failure, or zero
	faults   int        // its failures that were no rate limit
	paced    bool       // its last failure has slowed the gate, so it need not slow itself
	down     bool       // and has shown the provider to be down
	verdict  chan error // while it is queued: nil for a place, or an *Outage
}

// troubledSince returns when the call first failed or was sent away, or zero.
func (c *call) troubledSince() time.Time { return cmp.Or(c.Since, c.failedAt) }

// outage is the call's part in a failure that has lasted from since.
func (c *call) outage(failure *model.Error, since, notBefore time.Time) *Outage {
	o := &Outage{Err: failure, Since: c.Since}
	if o.Since.IsZero() {
		o.Since = later(since, c.began)
	}
	park := min(max(time.Since(o.Since)/4, shortestPark), longestPark)
	o.Retry = later(time.Now().Add(jitter(park)), notBefore.Add(rand.N(shortestPark)))
	return o
}

// jitter returns between half of d and d.
func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
