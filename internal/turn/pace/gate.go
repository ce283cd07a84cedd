package pace

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/model"
)

// A gate admits the calls to one provider, model and account. Calls wait only
// while its window is full, and its timer runs only while calls wait.
type gate struct {
	*Gates
	key key
	window
	line  line
	timer *time.Timer

	users     int // calls of Do
	idleSince time.Time
	reported  bool // the log has been told of the present outage
}

// enter returns nil when c has a place.
func (g *gate) enter(ctx context.Context, c *call) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	queued, err := g.join(c)
	if !queued {
		return err
	}
	defer g.telemetry.Queued(ctx, c.Model, c.Background)()
	select {
	case err := <-c.verdict:
		return err
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-c.Draining:
		err = queue.ErrDraining
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.line.of(c).remove(c) && <-c.verdict == nil {
		g.running--
	}
	g.admit()
	return err
}

// join gives c a place, queues it, or turns it away. During an outage it waits
// for the next probe, if that is near, and shares the probe's fate.
func (g *gate) join(c *call) (queued bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hasRoom() {
		g.running++
		return false, nil
	}
	if g.down() && time.Until(g.nextRaise) > longestPause {
		return false, c.outage(g.failure, g.since, g.nextRaise)
	}
	c.verdict = make(chan error, 1)
	g.line.of(c).push(c)
	g.admit()
	return true, nil
}

// admit gives out the places that are free.
func (g *gate) admit() {
	for !g.line.empty() {
		if !g.hasRoom() {
			if wait := time.Until(g.nextRaise); wait > 0 {
				g.wakeIn(wait)
				return
			}
			g.raise()
		}
		g.running++
		if g.faulty() {
			g.line.popLikeliest().verdict <- nil
		} else {
			g.line.pop().verdict <- nil
		}
	}
	if g.timer != nil {
		g.timer.Stop()
	}
}

func (g *gate) wakeIn(wait time.Duration) {
	if g.timer != nil {
		g.timer.Reset(wait)
		return
	}
	g.timer = time.AfterFunc(wait, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.admit()
	})
}

var errPanicked = errors.New("the attempt panicked")

// run makes an attempt in the place that c holds, and gives the place up.
func (g *gate) run(c *call, attempt func() error) (err error) {
	began := time.Now()
	defer func() { g.leave(c, err, time.Since(began)) }()
	err = errPanicked
	return attempt()
}

func (g *gate) leave(c *call, err error, took time.Duration) {
	failure, classed := errors.AsType[*model.Error](err)
	g.mu.Lock()
	g.running--
	wasLimited, wasDown := g.limit != unlimited, g.reported
	switch {
	case classed && failure.Temporary():
		g.refused(c, failure, took)
	case classed || err == nil:
		g.answered(took, !g.line.empty())
		g.reported = false
	}
	g.admit()
	limit, isDown := g.limit, g.reported
	g.mu.Unlock()

	if limit != unlimited {
		g.telemetry.Limit(c.Model, int(limit))
	}
	switch {
	case isDown && !wasDown:
		g.logger.Error("errand: a model is out of service; turns wait for it", "model", c.Model, "error", failure)
	case wasDown && !isDown:
		g.logger.Info("errand: a model is back in service", "model", c.Model)
	case limit != unlimited && !wasLimited:
		g.logger.Warn("errand: a model refuses calls; they are queued from now on", "model", c.Model, "error", failure)
	}
}

// refused notes a temporary failure. If the provider is down, all who wait are sent away.
func (g *gate) refused(c *call, failure *model.Error, took time.Duration) {
	if c.failedAt.IsZero() {
		c.failedAt = time.Now()
	}
	c.paced = g.failed(c, failure, took)
	c.down = c.paced && g.down()
	if !c.down {
		return
	}
	g.reported = true
	for !g.line.empty() {
		waiter := g.line.pop()
		waiter.verdict <- waiter.outage(failure, g.since, g.nextRaise)
	}
}
