package pace

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand/model"
)

const (
	unlimited = math.MaxFloat64
	// ample is the limit from which a window is unlimited again.
	ample = 100_000
	// growth is what a success adds to the limit. A refusal takes about one
	// place away, so this is also the share of a busy gate's calls that is refused.
	growth = 0.1
	// kept is the part of its running calls that a refused window keeps, less half a
	// growth. So a place stays free for a moment, which is another node's chance at it.
	kept = 0.97
	// usualKept is what each refusal leaves of the memory of more places.
	usualKept = 0.98
	// witnesses is how many workspaces must fail in a row before the fault is
	// taken for the provider's, and not that of their requests.
	witnesses = 3
	// chances is how often a call may fail while others are answered, before the fault is taken for its request's.
	chances = 3

	shortestRaise = 150 * time.Millisecond
	// longestQuota is how long a provider that has been answering may refuse every
	// call, as one does whose quota is by the minute, before that is an outage.
	longestQuota  = 75 * time.Second
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
)

// A window learns how many calls may run at once. That one number follows limits
// on requests and tokens a minute too, since calls that run at a given rate for
// a given time are a given number at once. Below 1, only probes go out.
type window struct {
	limit   float64
	running int

	// While calls wait and none is refused, the limit is raised by growing steps.
	nextRaise time.Time
	step      float64
	pause     time.Duration // between probes
	usual     float64       // the most calls that ran at a recent refusal
	probed    bool          // the limit has been raised since the last failure

	callTime    time.Duration // of a success, smoothed
	refusalTime time.Duration // of the last failure
	lastFailed  *call
	answeredAt  time.Time

	// These describe the failures since the last success.
	failure    *model.Error // the latest that was the provider's fault
	full       bool         // it came at once, while calls that the provider took were running
	since      time.Time
	workspaces []string // up to witnesses
}

func (w *window) hasRoom() bool { return float64(w.running+1) <= w.limit }

func (w *window) failing() bool { return !w.since.IsZero() }

// faulty reports whether the latest failure was no rate limit, and so may be its request's own.
func (w *window) faulty() bool { return w.failure != nil && w.failure.Class == model.Unavailable }

// probing reports whether calls go out one at a time until one succeeds. Such a
// failure may take minutes to show, so silence is no good sign.
func (w *window) probing() bool { return w.faulty() && !w.full }

// answered notes a call that the provider took. Only a limit that holds calls back grows.
func (w *window) answered(took time.Duration, callsWait bool) {
	if w.callTime == 0 {
		w.callTime = took
	}
	w.callTime += (took - w.callTime) / 8
	if callsWait {
		w.limit += growth
	}
	if w.probing() {
		w.nextRaise = time.Now()
	}
	w.answeredAt = time.Now()
	w.limit, w.pause = max(w.limit, 1), w.pause*9/10
	w.failure, w.since, w.workspaces = nil, time.Time{}, nil
}

// failed notes a temporary failure of c, and reports whether the fault is the provider's.
func (w *window) failed(c *call, failure *model.Error, took time.Duration) bool {
	if failure.Status == http.StatusBadRequest { // the model garbled one answer
		return false
	}
	if failure.Class == model.Unavailable {
		c.faults++
		keepsFailing := c.faults > chances || !c.Since.IsZero()
		if keepsFailing && w.answeredAt.After(c.troubledSince()) {
			return false
		}
	}
	now := time.Now()
	if !w.failing() {
		w.since = now
	}
	if len(w.workspaces) < witnesses && !slices.Contains(w.workspaces, c.Workspace) {
		w.workspaces = append(w.workspaces, c.Workspace)
	}
	again := w.lastFailed == c // it may be too large ever to be taken
	w.lastFailed = c
	shared := len(w.workspaces) == witnesses
	if !shared && (again || failure.Class != model.RateLimited || failure.RetryAfter > longestQuota) {
		return false
	}

	if w.failure != nil && w.probed {
		w.pause *= 2
	}
	w.pause = min(max(w.pause, shortestPause), longestPause)
	part := w.shrink()
	w.failure, w.refusalTime, w.step, w.probed = failure, took, 1, false
	w.full = w.running > 0 && (failure.Class == model.RateLimited || took < time.Second)
	wait := w.pause
	if w.full {
		wait = min(max(shortestPause, time.Duration(1.5*part*float64(w.callTime))), 2*longestPause)
	} else if failure.Class == model.RateLimited && w.usual >= 2 {
		wait = min(wait, time.Second)
	}
	// A Retry-After may be for one workspace's own key, so it holds back others only as a quota that they share.
	if shared && failure.RetryAfter <= longestQuota || failure.RetryAfter <= time.Second {
		wait = max(wait, failure.RetryAfter)
	}
	w.nextRaise = later(w.nextRaise, now.Add(wait))
	return true
}

// shrink lowers the limit to the calls that are running, and returns what part
// they are of the usual number. A window that has lost places, as to another node,
// gives up no more of them, and tries for them sooner.
func (w *window) shrink() (part float64) {
	keep := float64(w.running)
	w.usual = max(keep, w.usual*usualKept, 1)
	part = keep / w.usual
	if part > 0.75 {
		keep = kept*keep - growth/2
	}
	w.limit = min(w.limit, keep)
	return part
}

// raise tries a higher limit.
func (w *window) raise() {
	w.limit, w.probed = max(w.limit, float64(w.running))+w.step, true
	if w.probing() {
		w.nextRaise = time.Now().Add(w.pause)
		return
	}
	w.step *= 1.5
	w.nextRaise = time.Now().Add(min(max(2*w.refusalTime, shortestRaise), time.Second))
	if w.limit >= ample {
		w.limit = unlimited
	}
}

// down reports whether the provider has been failing for too long to wait for,
// or will have been by the next probe.
func (w *window) down() bool {
	if w.failure == nil {
		return false
	}
	lasts := w.nextRaise.Sub(w.since)
	switch limited := w.failure.Class == model.RateLimited; {
	case limited && (w.full || w.nextRaise.Sub(w.answeredAt) < longestQuota):
		return false
	case w.full:
		return lasts > patience(w.failure)+4*longestPause
	}
	return lasts > patience(w.failure)
}
