package channel

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
)

// maxWait is how long a send waits for its turn before it goes back to the outbox.
const maxWait = 10 * time.Second

var errPaced = errors.New("sending is paced to the service's rate limit")

// A Rate allows Burst sends at once, and then one for each interval of Every.
// The zero Rate allows everything.
type Rate struct {
	Every time.Duration
	Burst int
}

// slack is how far a burst may run ahead of the steady rate.
func (r Rate) slack() time.Duration { return time.Duration(max(r.Burst-1, 0)) * r.Every }

// A bucket is the time at which a [Rate] has its whole burst again.
type bucket struct{ full time.Time }

func (b bucket) delay(now time.Time, rate Rate) time.Duration {
	if !b.full.After(now) {
		return 0
	}
	return max(0, b.full.Sub(now)-rate.slack())
}

func (b bucket) take(now time.Time, rate Rate) bucket {
	if b.full.Before(now) {
		b.full = now
	}
	return bucket{b.full.Add(rate.Every)}
}

// A Pacer keeps one process's sends within a rate for each chat and a rate
// overall. Live replies go first, then scheduled ones, then drafts.
type Pacer struct {
	rate Rate
	// A live send books the next free turn. A scheduled one holds lane and takes
	// only a turn that is free now, so that it is never ahead of a live one.
	lane    chan struct{}
	waiting atomic.Int64 // scheduled sends

	mu      sync.Mutex
	overall bucket
	returns bucket // of scheduled sends that were sent back
	chats   map[string]bucket
	sweepAt int
}

// NewPacer returns a pacer for a service that allows overall across all chats.
func NewPacer(overall Rate) *Pacer {
	return &Pacer{rate: overall, lane: make(chan struct{}, 1), chats: map[string]bucket{}}
}

// Wait returns when a message may be sent to chat. Rather than wait for more
// than some seconds it returns an [errand.RetryAfter] error, for Send to pass on.
func (p *Pacer) Wait(ctx context.Context, chat string, rate Rate, scheduled bool) error {
	if err := sleepOrRetry(ctx, p.bookChat(chat, rate)); err != nil {
		return err
	}
	if scheduled {
		return p.waitForFreeTurn(ctx)
	}
	return sleepOrRetry(ctx, p.bookOverall(maxWait))
}

// Spare reports whether something that can be skipped, such as a draft, may be
// sent now without holding up a reply. Give each such thing a key of its own.
func (p *Pacer) Spare(key string, rate Rate) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.waiting.Load() > 0 || p.chats[key].delay(now, rate) > 0 || p.overall.delay(now, p.rate) > 0 {
		return false
	}
	p.overall = p.overall.take(now, p.rate)
	p.set(key, p.chats[key].take(now, rate))
	return true
}

// Hold stops sends to a chat or key for a while, as when the service asks for that.
func (p *Pacer) Hold(key string, rate Rate, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(key, bucket{time.Now().Add(delay + rate.slack())})
}

// bookChat returns the delay to the chat's next turn, and books it if it is near.
func (p *Pacer) bookChat(chat string, rate Rate) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	delay := p.chats[chat].delay(now, rate)
	if delay <= maxWait {
		p.set(chat, p.chats[chat].take(now, rate))
	}
	return delay
}

// bookOverall returns the delay to the next turn, and books it if it is within limit.
func (p *Pacer) bookOverall(limit time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	delay := p.overall.delay(now, p.rate)
	if delay <= limit {
		p.overall = p.overall.take(now, p.rate)
	}
	return delay
}

func (p *Pacer) waitForFreeTurn(ctx context.Context) error {
	queue := time.Duration(p.waiting.Add(1)) * p.rate.Every
	defer p.waiting.Add(-1)
	if queue > maxWait {
		return p.later()
	}
	deadline := time.Now().Add(2 * maxWait)
	select {
	case p.lane <- struct{}{}:
		defer func() { <-p.lane }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		delay := p.bookOverall(0)
		if delay == 0 {
			return nil
		}
		if delay > time.Until(deadline) {
			return p.later()
		}
		if err := sleepOrRetry(ctx, delay); err != nil {
			return err
		}
	}
}

// later sends a scheduled reply back to the outbox. Each is given a time of its
// own, so that a crowd returns no faster than it can be sent.
func (p *Pacer) later() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.returns = p.returns.take(now.Add(maxWait), p.rate)
	return errand.RetryAfter(errPaced, p.returns.full.Sub(now))
}

// set stores a chat's bucket, and now and then forgets the idle chats.
func (p *Pacer) set(chat string, b bucket) {
	if len(p.chats) >= p.sweepAt {
		now := time.Now()
		maps.DeleteFunc(p.chats, func(_ string, b bucket) bool { return b.full.Before(now) })
		p.sweepAt = 2*len(p.chats) + 64
	}
	p.chats[chat] = b
}

func sleepOrRetry(ctx context.Context, delay time.Duration) error {
	switch {
	case delay == 0:
		return nil
	case delay > maxWait:
		return errand.RetryAfter(errPaced, delay)
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
