// Package turn takes a conversation from a message to its reply.
//
// The log names the next action, the runner performs it, and the outcome is
// appended to the log. Nothing else carries over from one action to the next,
// so a turn can go on from its last commit in any process. That is also how it
// parks: it records where it is, and lets go.
package turn

import (
	"context"
	"sync"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

// A turn is one message's run on this node.
type turn struct {
	*Runner
	ctx     context.Context
	claim   *queue.Claim
	item    *queue.Item
	msg     *inbox.Message
	place   journal.Place
	scope   *tool.Scope
	debug   bool
	staffed bool // staff have taken the conversation over

	recording sync.Mutex // guards log while calls run in parallel
	log       *journal.Log

	profile  journal.Choice
	provider model.Provider
	offer    tool.Offer
	draft    *draft        // nil unless somebody watches the answer being written
	arrivals <-chan []byte // nil unless a message may steer the turn
	taken    []queue.Item  // have joined the turn, and leave the inbox with its next write
	cleared  []clearance   // by call: set once this run has recorded the step as started
	context  contextState

	// When this run has ended, over is set. So is outcome, unless the turn has parked or was none.
	over    bool
	outcome *inbox.Outcome
	more    bool // another item waits, and the lane is still ours
}

func (t *turn) run() error {
	resumed := t.log.Turn.ID == t.msg.Turn
	if !resumed {
		if err := t.begin(); err != nil || t.over {
			return err
		}
	}
	if t.item.Stopped {
		return t.stop()
	}
	if t.isForStaff() {
		return t.leaveToStaff()
	}
	defer t.listen()()
	err := t.prepare(resumed)
	for err == nil && !t.over {
		err = t.step()
	}
	return err
}

// step performs the action that the log names.
func (t *turn) step() error {
	if t.cleared == nil && t.draining() { // calls that the log shows as started must start
		return queue.ErrDraining
	}
	if t.isForStaff() {
		return t.leaveToStaff()
	}
	switch t.log.Turn.Next(t.profile.MaxSteps) {
	case journal.ReadFiles:
		return t.readFiles()
	case journal.CallModel:
		if steered, err := t.steer(); steered || err != nil {
			return err
		}
		return t.callModel()
	case journal.RunCalls:
		return t.runCalls()
	case journal.Collect:
		return t.collect()
	case journal.AskApproval:
		return t.askApproval()
	default:
		return t.fail(errandtype.ReasonSteps, nil)
	}
}

// add puts an entry in the log now, and leaves it to the turn's next write to store.
func (t *turn) add(e *journal.Entry) { t.log.Add(t.msg.Turn, e) }

// record commits entries with w, which comes from the claim.
func (t *turn) record(w *store.Write, entries ...*journal.Entry) error {
	return t.append(w, entries, func() error { return t.claim.Commit(w) })
}

func (t *turn) append(w *store.Write, entries []*journal.Entry, commit func() error) error {
	for i := range t.taken {
		t.claim.Remove(w, &t.taken[i])
	}
	payer := journal.Payer{Account: t.profile.Account, Model: t.profile.Model, Unattended: t.firing() != nil}
	if err := t.log.Append(w, t.msg.Turn, payer, entries, commit); err != nil {
		return err
	}
	t.taken = nil
	t.Followers.Stored(t.place.Key)
	return nil
}

// park lets go of the conversation until the given time, or until something
// arrives in it. All that the turn has added must be recorded by then.
func (t *turn) park(until time.Time) error {
	t.over = true
	return t.claim.Sleep(until)
}

func (t *turn) draining() bool { return t.claim.Draining().Err() != nil }

// firing returns the firing that led to this turn, or to the one that delegated it.
func (t *turn) firing() *inbox.Firing {
	if t.msg.Within != nil {
		return t.msg.Within.Firing
	}
	return t.msg.Firing
}
