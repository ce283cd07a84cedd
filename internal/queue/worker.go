package queue

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
)

const (
	// leaveFor is how long a node leaves a lane that it does not understand.
	leaveFor = 3 * time.Second
	// Together, these are how far Shutdown may go past its context.
	returnGrace = 300 * time.Millisecond
	freeGrace   = 600 * time.Millisecond
)

// start runs the worker of a claim that the store has recorded. Writes that were
// in flight together can claim more lanes than there are places: those go back.
func (l *Lanes) start(ln lane, token int64, first *Item) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.claims[token] != nil || l.life.Err() != nil {
		return
	}
	c := &Claim{Key: ln.key, lanes: l, lane: ln, token: token}
	if first != nil {
		c.tail = first.Seq
	}
	c.Ctx, c.cancel = context.WithCancel(context.Background())
	l.claims[token] = c

	admitted := l.fits(ln)
	if admitted {
		l.occupy(c)
	}
	l.Crew.Go(func() {
		defer l.end(c)
		if admitted && !errors.Is(l.work(c, first), ErrDraining) {
			return
		}
		_ = c.Sleep(time.Now()) // if this fails, the lane is freed with the node's others
	})
}

// work runs a claim's worker until it has let go of the lane.
func (l *Lanes) work(c *Claim, first *Item) error {
	for ; ; first = nil {
		err := guard.Call(func() error { return l.workers[kindOf(c.Key)](c, first) })
		if errors.Is(err, ErrUnknown) {
			l.logger.Warn("errand: work is left for a node of a later release", "lane", c.Key, "error", err)
			err = c.release(time.Now().Add(leaveFor))
		}
		if err == nil || c.Ctx.Err() != nil || errors.Is(err, errandtype.ErrTurnOver) || errors.Is(err, ErrDraining) || errors.Is(err, errandtype.ErrClosed) {
			return err
		}
		if err := l.pauseAfter(c, err); err != nil {
			return err
		}
	}
}

// pauseAfter counts a worker's failure, and returns nil when it is time to start it again.
func (l *Lanes) pauseAfter(c *Claim, failure error) error {
	if !errors.Is(failure, errandtype.ErrUnavailable) {
		c.Failures, c.Failure = c.Failures+1, failure
	}
	l.logger.Error("errand: a worker failed; it will be restarted", "lane", c.Key, "failures", c.Failures, guard.Attr(failure))
	select {
	case <-time.After(min(time.Second<<min(max(c.Failures-1, 0), 6), time.Minute)):
		return nil
	case <-c.Ctx.Done():
		return c.Ctx.Err()
	case <-l.draining.Done():
		return ErrDraining
	}
}

func (l *Lanes) end(c *Claim) {
	c.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.claims, c.token)
	l.vacate(c)
	if l.idle != nil && len(l.claims) == 0 {
		close(l.idle)
		l.idle = nil
	}
}

// Shutdown lets the workers finish their steps until ctx ends, cancels those
// that remain, and frees their lanes for the next start or another node.
func (l *Lanes) Shutdown(ctx context.Context) error {
	l.drain()
	err := l.awaitIdle(ctx)
	l.mu.Lock()
	l.kill()
	for _, c := range l.claims {
		c.cancel()
	}
	l.mu.Unlock()

	// A worker returns at once, unless it is in user code that ignores its context.
	grace, cancel := context.WithTimeout(context.Background(), returnGrace)
	defer cancel()
	_ = l.awaitIdle(grace)
	if l.Clustered() {
		freeing, cancel := context.WithTimeout(context.Background(), freeGrace)
		defer cancel()
		// If this fails, the others free them when they find this node dead.
		_ = l.store.Exec(freeing, `UPDATE errand.lanes SET owner = 0, token = 0 WHERE owner = $1`, l.Node)
	}
	return err
}

func (l *Lanes) awaitIdle(ctx context.Context) error {
	idle := make(chan struct{})
	l.mu.Lock()
	busy := len(l.claims) > 0
	if busy {
		l.idle = idle
	}
	l.mu.Unlock()
	if !busy {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
