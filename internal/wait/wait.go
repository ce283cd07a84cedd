// Package wait keeps the calls whose outcome comes later: from a person's
// approval, from outside, or from a sub-agent. Each is one record. The first
// outcome wins and starts a turn, and expiry is an outcome too. A takeover by
// staff is such a record as well, whose outcome is the handing back.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/model"
)

// A Kind is what a request waits for.
type Kind string

// The kinds of wait.
const (
	Approval Kind = ""
	Outside  Kind = "outside"  // a result that the program passes to Complete
	Subagent Kind = "subagent" // a sub-agent's report
	Person   Kind = "person"   // staff, whom the model has asked for
	Takeover Kind = "takeover" // staff to hand the conversation back
)

// A Status is the state of a request.
type Status string

// The states of a request.
const (
	Open      Status = "open"
	Approved  Status = "approved"
	Denied    Status = "denied"
	Completed Status = "completed"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
	// Early is a result that came before its call.
	Early Status = "early"
)

// A Request is one wait, with all that the turn after it needs.
type Request struct {
	Kind     Kind              `json:"kind,omitempty"`
	Code     string            `json:"code"`
	Chat     chat.Address      `json:"chat"`
	UserName string            `json:"name,omitempty"`
	Zone     string            `json:"zone,omitempty"`
	Meta     map[string]string `json:"meta,omitempty"`
	Trace    string            `json:"trace,omitempty"`
	// Within is set when a sub-agent made the call.
	Within  *inbox.Delegation `json:"within,omitzero"`
	Call    model.Call        `json:"call"`
	Created time.Time         `json:"created"`
	Expires time.Time         `json:"expires"`

	Staff bool `json:"staff,omitzero"` // decide an Approval
	// Action is the same for the Approvals of identical calls. Format 1 has none.
	Action string `json:"action,omitempty"`
	// Key is the program's name for an Outside wait, or who has made a Takeover.
	Key string `json:"key,omitempty"`
	// Description is what an Approval asks, or why a Person is wanted.
	Description string `json:"description,omitempty"`

	// Awaited says that the turn which made the call is parked until its outcome.
	// That is then left in Report, and starts no turn.
	Awaited bool         `json:"awaited,omitzero"`
	Report  inbox.Report `json:"report,omitzero"`
	// Asks are the approvals that ended the sub-agent's turn while it was awaited.
	Asks []journal.Ask `json:"asks,omitempty"`

	Status  Status    `json:"-"`
	Decider string    `json:"-"`
	Decided time.Time `json:"-"`
}

// message returns an item for the conversation in which the call was made.
func (r *Request) message() *inbox.Message {
	return &inbox.Message{Chat: r.Chat, UserName: r.UserName, Zone: r.Zone, Meta: r.Meta, Trace: r.Trace, Within: r.Within}
}

// Waits holds every workspace's requests.
type Waits struct {
	Store *store.Store
	Inbox *inbox.Inbox
	Alarm *queue.Alarm
	// MaxOpen bounds a workspace's open requests, and MaxResultBytes a result from outside.
	MaxOpen, MaxResultBytes int
}

// ErrTaken fails the write that opens a request whose code is in use.
var ErrTaken = errors.New("the code is that of another wait")

// Add adds to w the statement that opens a request. It may take the code of one that is over.
func (ws *Waits) Add(w *store.Write, r Request) {
	taken := ErrTaken
	if r.Kind == Takeover || r.Kind == Person {
		taken = nil // one that is open stays as it is
	}
	w.Require(taken, `INSERT INTO errand.approvals AS a (code, kind, workspace, conversation, root, expires, status, decided, decider, request)
		VALUES ($1, $2, $3, $4, $5, $6, 'open', 0, '', $7) ON CONFLICT (code) DO UPDATE
		SET workspace = $3, conversation = $4, root = $5, expires = $6, status = 'open', decided = 0, decider = '', request = $7
		WHERE a.kind <> '' AND a.status <> 'open' AND (a.status <> 'early' OR a.decided < $8)`,
		r.Code, string(r.Kind), r.Chat.Workspace(), r.Chat.Conversation(), r.root(), r.Expires.UnixMilli(), codec.Encode(r),
		time.Now().Add(-earlyFor).UnixMilli())
	w.After(func() { ws.Alarm.Set(r.Expires) })
}

// Here and elsewhere, adding nothing to kind keeps the planner from its index, which holds every workspace's requests.
const countOpen = `SELECT count(*) FROM errand.approvals WHERE workspace = $1 AND status = 'open' AND kind || '' IN ('', 'outside', 'subagent')`

// addCounted is Add, in a write that fails with a *errandtype.LimitError if the workspace has too many.
func (ws *Waits) addCounted(w *store.Write, r Request) {
	ws.Add(w, r)
	w.Require(ws.full(), `UPDATE errand.approvals SET decided = 0 WHERE code = $2 AND (`+countOpen+`) <= $3`, r.Chat.Workspace(), r.Code, ws.MaxOpen)
}

func (ws *Waits) full() error {
	return fmt.Errorf("too many calls are waiting already: %w", &errandtype.LimitError{Limit: "Waits", Max: ws.MaxOpen})
}

func (ws *Waits) list(ctx context.Context, where string, args ...any) ([]Request, error) {
	return store.List(ctx, ws.Store, func(r *Request, row store.Row) error {
		var decided, expires int64
		var data []byte
		if err := row.Scan((*string)(&r.Status), &r.Decider, &decided, &expires, &data); err != nil {
			return err
		}
		if r.Status != Open {
			r.Decided = time.UnixMilli(decided)
		}
		err := codec.Decode(data, r)
		if r.Expires.UnixMilli() != expires { // it was extended
			r.Expires = time.UnixMilli(expires)
		}
		return err
	}, `SELECT status, decider, decided, expires, request FROM errand.approvals WHERE `+where, args...)
}

// Find returns the request with a code, or nil.
func (ws *Waits) Find(ctx context.Context, code string) (*Request, error) {
	found, err := ws.list(ctx, `code = $1`, code)
	if len(found) == 0 || err != nil {
		return nil, err
	}
	return &found[0], nil
}

// Pending returns up to max open requests of a kind that expire after the given one, which may be zero.
func (ws *Waits) Pending(ctx context.Context, kind Kind, after Request, max int) ([]Request, error) {
	return ws.list(ctx, `status = 'open' AND kind = $4 AND expires >= $1 AND (expires > $1 OR code > $2) ORDER BY expires, code LIMIT $3`,
		after.Expires.UnixMilli(), chat.Plain(after.Code), max, string(kind))
}

// OpenIn returns a workspace's open requests, the soonest to expire first.
func (ws *Waits) OpenIn(ctx context.Context, workspace string) ([]Request, error) {
	return ws.list(ctx, `workspace = $1 AND status = 'open' ORDER BY expires, code`, workspace)
}

// openInChat picks the open requests of the workspace $1 and the conversation $2.
const openInChat = `workspace = $1 AND conversation = $2 AND status = 'open'`

// InChat returns a conversation's open requests of a kind, with those of its sub-agents.
func (ws *Waits) InChat(ctx context.Context, kind Kind, address chat.Address) ([]Request, error) {
	return ws.list(ctx, openInChat+` AND kind || '' = $3 ORDER BY expires, code`,
		address.Workspace(), address.Conversation(), string(kind))
}

// close adds to w the statement that ends r. The write fails with ErrDecided unless it is the first to.
func (ws *Waits) close(w *store.Write, r *Request, status Status, decider string) {
	w.Workspace = r.Chat.Workspace()
	w.Require(errandtype.ErrDecided, `UPDATE errand.approvals SET status = $2, decider = $3, decided = $4, request = $5
		WHERE code = $1 AND status = 'open' AND expires = $6`,
		r.Code, string(status), []byte(decider), time.Now().UnixMilli(), codec.Encode(r), r.Expires.UnixMilli())
}

// settle ends the wait of a call, and has the call's conversation hear the report.
func (ws *Waits) settle(w *store.Write, r *Request, status Status, report inbox.Report) {
	m := r.message()
	if r.Awaited {
		r.Report = report
		ws.close(w, r, status, "")
		ws.Inbox.Wake(w, m.Place())
		return
	}
	ws.close(w, r, status, "")
	m.Kind, m.Result = inbox.Late, &inbox.Result{Code: r.Code, Call: r.Call, Report: report}
	ws.Inbox.Push(w, m)
}
