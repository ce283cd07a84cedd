package store

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// An attempt is the state of one Commit of a write. A driver fills it in through
// the methods below, and never touches a statement's Into or Changed itself.
type attempt struct {
	size           int // of the arguments, in bytes
	unmet, failure error
	done           chan error // not from the room: a channel belongs to the synctest bubble that made it

	// Once abandoned is set, the caller has returned, and the variables that Into
	// and Changed point to are its own again. Only one of the two is ever set.
	mu                 sync.Mutex
	abandoned, settled bool
}

var errAbandoned = errors.New("an earlier attempt at this write may still be under way")

// begin starts an attempt.
func (w *Write) begin() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandoned {
		return unavailable(errAbandoned)
	}
	w.size, w.unmet, w.failure, w.settled, w.done = 0, nil, nil, false, make(chan error, 1)
	for _, s := range w.Statements {
		for _, arg := range s.Args {
			size := sizeOf(arg)
			if size > maxValue {
				return fmt.Errorf("%w: it has a value of %d bytes, and the most is %d", ErrRefused, size, maxValue)
			}
			w.size += size
		}
	}
	return nil
}

func sizeOf(arg any) int {
	switch v := arg.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	}
	return 8
}

// abandon reports whether it came before the outcome.
func (w *Write) abandon() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned = !w.settled
	return w.abandoned
}

// settle ends the attempt, and reports whether its caller was still waiting.
func (w *Write) settle(err error) (heard bool) {
	w.mu.Lock()
	heard = !w.abandoned
	w.settled = heard
	w.mu.Unlock()
	if heard && err == nil {
		for _, f := range w.after {
			f()
		}
		w.spend()
	}
	w.done <- err
	return heard
}

// Scan stores a row that s, a statement of w, has returned.
func (w *Write) Scan(s *Statement, row Row) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandoned {
		return nil
	}
	return row.Scan(s.Into...)
}

// Report stores whether s, a statement of w, has changed a row.
func (w *Write) Report(s *Statement, changed bool) {
	if s.Changed == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.abandoned {
		*s.Changed = changed
	}
}

// Unmet records that w was undone because s, which has an Else, changed no row.
func (w *Write) Unmet(s *Statement) {
	w.Undo()
	w.unmet = s.Else
}

// Fail records that w was undone because of err.
func (w *Write) Fail(err error) {
	w.Undo()
	w.failure = err
}

// Undo forgets all that a transaction which was rolled back has reported.
func (w *Write) Undo() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unmet, w.failure = nil, nil
	if w.abandoned {
		return
	}
	for _, s := range w.Statements {
		for _, dest := range s.Into {
			reflect.ValueOf(dest).Elem().SetZero()
		}
	}
}
