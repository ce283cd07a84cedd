package pace

import (
	"container/list"
	"slices"
)

// liveRun is how many live calls go ahead of each background call.
const liveRun = 7

// A line holds the calls that wait at a gate.
type line struct {
	live, background ring
	run              int // live calls since the last background one
}

func (l *line) empty() bool { return l.live.order.Len()+l.background.order.Len() == 0 }

func (l *line) of(c *call) *ring {
	if c.Background {
		return &l.background
	}
	return &l.live
}

// pop removes the next call from a line that is not empty.
func (l *line) pop() *call {
	if l.background.order.Len() == 0 || l.live.order.Len() > 0 && l.run < liveRun {
		l.run++
		return l.live.pop()
	}
	l.run = 0
	return l.background.pop()
}

// popLikeliest removes, from a line that is not empty, the call that is least likely
// to fail for what it asks: the newest that has had no trouble, or else the one with the shortest.
func (l *line) popLikeliest() (best *call) {
	for _, r := range []*ring{&l.live, &l.background} {
		for _, s := range r.shares {
			for _, c := range s.calls {
				if best == nil || c.likelierThan(best) {
					best = c
				}
			}
		}
	}
	l.of(best).remove(best)
	return best
}

func (c *call) likelierThan(other *call) bool {
	own, others := c.troubledSince(), other.troubledSince()
	if own.Equal(others) {
		return c.began.After(other.began)
	}
	return own.IsZero() || !others.IsZero() && own.After(others)
}

// A ring has workspaces take turns.
type ring struct {
	order  list.List // of *share
	shares map[string]*share
}

// A share is the calls of one workspace, of which there is at least one.
type share struct {
	place *list.Element
	calls []*call
}

// push adds a call. One that a rate limit refused has had no use of its turn, and keeps it.
func (r *ring) push(c *call) {
	refused := !c.failedAt.IsZero() && c.faults == 0
	s := r.shares[c.Workspace]
	if s == nil {
		if r.shares == nil {
			r.shares = map[string]*share{}
		}
		s = &share{}
		s.place, r.shares[c.Workspace] = r.order.PushBack(s), s
		if refused {
			r.order.MoveToFront(s.place)
		}
	}
	if refused {
		s.calls = slices.Insert(s.calls, 0, c)
	} else {
		s.calls = append(s.calls, c)
	}
}

func (r *ring) pop() *call {
	s := r.order.Front().Value.(*share)
	c := s.calls[0]
	r.order.MoveToBack(s.place)
	r.remove(c)
	return c
}

// remove reports whether c was there.
func (r *ring) remove(c *call) bool {
	s := r.shares[c.Workspace]
	if s == nil {
		return false
	}
	i := slices.Index(s.calls, c)
	if i < 0 {
		return false
	}
	s.calls = slices.Delete(s.calls, i, i+1)
	if len(s.calls) == 0 {
		r.order.Remove(s.place)
		delete(r.shares, c.Workspace)
	}
	return true
}
