package wait

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
)

// personWanted is how long the model's request for a person stays open.
const personWanted = 7 * 24 * time.Hour

func takeoverCode(address chat.Address) string { return "t." + address.Conversation() }

func personCode(address chat.Address) string { return "p." + address.Conversation() }

// AskForPerson adds to w the statement that lists r's conversation as wanting staff.
func (ws *Waits) AskForPerson(w *store.Write, r Request) {
	r.Kind, r.Code, r.Within, r.Expires = Person, personCode(r.Chat), nil, r.Created.Add(personWanted)
	ws.Add(w, r)
}

// TakeOver adds to w the statements that give a conversation to staff, until they
// have been idle for a while. Its turn and its sub-agents can write nothing after w.
func (ws *Waits) TakeOver(ctx context.Context, w *store.Write, address chat.Address, staff string, idle time.Duration) error {
	subagents, err := ws.InChat(ctx, Subagent, address)
	now := time.Now()
	w.Exec(`UPDATE errand.approvals SET status = 'completed', decided = $3 WHERE code IN ($1, $2) AND status = 'open'`,
		personCode(address), takeoverCode(address), now.UnixMilli())
	ws.Add(w, Request{Kind: Takeover, Code: takeoverCode(address), Chat: address, Key: staff, Created: now, Expires: now.Add(idle)})
	MarkStaffed(w)
	ws.Inbox.Lanes.Restart(w, queue.Inbox.Key(address.Conversation()))
	ws.stopSubagents(w, address, subagents, func(Request) bool { return false })
	return err
}

// MarkStaffed adds to w the statement that has its workspace's turns look for a takeover, if it has any.
func MarkStaffed(w *store.Write) {
	w.Exec(`INSERT INTO errand.workspaces (key, version, zone, debug, staffed) SELECT CAST($1 AS TEXT), 0, '', 0, 1
		WHERE EXISTS (SELECT 1 FROM errand.approvals WHERE workspace = $1 AND `+openTakeover+`) ON CONFLICT (key) DO UPDATE SET staffed = 1`, w.Workspace)
}

const openTakeover = `status = 'open' AND kind || '' = 'takeover'`

// Extend adds to w the statement that starts a takeover's idle time again, if there is one.
func (ws *Waits) Extend(w *store.Write, address chat.Address, idle time.Duration) {
	w.Exec(`UPDATE errand.approvals SET expires = $2 WHERE code = $1 AND status = 'open'`, takeoverCode(address), time.Now().Add(idle).UnixMilli())
}

// TakeoverOf returns a conversation's takeover, or nil while the agent has it.
func (ws *Waits) TakeoverOf(ctx context.Context, address chat.Address) (*Request, error) {
	r, err := ws.Find(ctx, takeoverCode(address))
	if r == nil || r.Status != Open {
		return nil, err
	}
	return r, nil
}

// HandBack gives a conversation back to the agent, if staff have it.
func (ws *Waits) HandBack(ctx context.Context, address chat.Address) error {
	for {
		r, err := ws.TakeoverOf(ctx, address)
		if r == nil {
			return err
		}
		w := &store.Write{}
		ws.handBack(w, r, Completed)
		if err := ws.Store.Commit(ctx, w); !errors.Is(err, errandtype.ErrDecided) {
			return err
		}
	}
}

func (ws *Waits) handBack(w *store.Write, r *Request, status Status) {
	ws.close(w, r, status, r.Key)
	m := r.message()
	m.Kind = inbox.HandedBack
	ws.Inbox.Push(w, m)
}
