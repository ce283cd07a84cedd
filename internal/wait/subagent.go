package wait

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/model"
)

// delegationLifetime only keeps a record from staying open for ever. A sub-agent
// ends by itself, once its own waits have.
const delegationLifetime = 366 * 24 * time.Hour

// SubagentCode returns the code of the sub-agent that a call starts. within is nil unless a sub-agent made the call.
func SubagentCode(within *inbox.Delegation, callKey string) string {
	if within == nil {
		return "s." + callKey
	}
	return rootOf(within.Code) + "~" + callKey
}

// rootOf returns the code of the outermost sub-agent, with which those of all within it begin.
func rootOf(code string) string {
	root, _, _ := strings.Cut(code, "~")
	return root
}

// root returns the outermost sub-agent that r is, or belongs to. That is "" for any other wait.
func (r *Request) root() string {
	switch {
	case r.Within != nil:
		return rootOf(r.Within.Code)
	case r.Kind == Subagent:
		return r.Code
	}
	return ""
}

// Delegate adds to w the statements that give a sub-agent its task, and open the wait for its report.
func (ws *Waits) Delegate(w *store.Write, r Request, to *inbox.Delegation, task string) {
	r.Kind, r.Code, r.Expires = Subagent, to.Code, r.Created.Add(delegationLifetime)
	ws.addCounted(w, r)
	m := r.message()
	m.Within, m.Text = to, task
	ws.Inbox.Push(w, m)
}

// Finish adds to w the statements that end a sub-agent's wait with its report.
func (ws *Waits) Finish(w *store.Write, r *Request, report inbox.Report) {
	report.Usage = report.Usage.Add(r.Report.Usage)
	ws.settle(w, r, Completed, report)
}

// Postpone adds to w the statements that note that a sub-agent's turn has ended
// with waits of its own still open. If its parent is parked, that gets the asks
// and goes on, and the report will start a later turn.
func (ws *Waits) Postpone(w *store.Write, r *Request, used model.Usage, asks []journal.Ask) {
	r.Report.Usage = r.Report.Usage.Add(used)
	if r.Awaited {
		r.Awaited, r.Asks = false, asks
		ws.Inbox.Wake(w, r.message().Place())
	}
	w.Require(errandtype.ErrDecided, `UPDATE errand.approvals SET request = $2 WHERE code = $1 AND status = 'open'`, r.Code, codec.Encode(r))
}

// AnyWithin reports whether a sub-agent has an open wait of its own.
func (ws *Waits) AnyWithin(ctx context.Context, address chat.Address, code string) (bool, error) {
	family, err := ws.list(ctx, openInChat+` AND root = $3`, address.Workspace(), address.Conversation(), rootOf(code))
	return slices.ContainsFunc(family, func(r Request) bool { return r.Within != nil && r.Within.Code == code }), err
}
