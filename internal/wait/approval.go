package wait

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
)

// A Decider is who decides an approval.
type Decider = errandtype.Decider

// MayBeDecidedBy reports whether d is entitled to decide r.
func (r *Request) MayBeDecidedBy(d Decider) bool {
	if r.Staff {
		return d.Staff
	}
	return d.UserID == r.Chat.UserID
}

// NewCode returns an unused code for an approval, or a *errandtype.LimitError if the
// workspace has no room for one beside those that the caller is about to open.
func (ws *Waits) NewCode(ctx context.Context, workspace string, opening []string) (string, error) {
	for {
		var open, taken int
		code := rand.Text()[:8]
		_, err := ws.Store.Get(ctx, store.Select(`SELECT (`+countOpen+`), (SELECT count(*) FROM errand.approvals WHERE code = $2)`, workspace, code).To(&open, &taken))
		switch {
		case err != nil:
			return "", err
		case open+len(opening) >= ws.MaxOpen:
			return "", ws.full()
		case taken == 0 && !slices.Contains(opening, code):
			return code, nil
		}
	}
}

// Get returns the approval with a code, as people type it.
func (ws *Waits) Get(ctx context.Context, code string) (Request, error) {
	r, err := ws.Find(ctx, chat.Plain(strings.ToUpper(strings.TrimSpace(code))))
	if r == nil || r.Kind != Approval {
		return Request{}, cmp.Or(err, errandtype.ErrNoRequest)
	}
	return *r, nil
}

// History returns up to max of a workspace's approvals, open or not, that expire
// before the given one, which may be zero. The last to expire comes first.
func (ws *Waits) History(ctx context.Context, workspace string, before Request, max int) ([]Request, error) {
	expires := before.Expires.UnixMilli()
	if before.Code == "" {
		expires = math.MaxInt64
	}
	return ws.list(ctx, `workspace = $1 AND kind = '' AND expires <= $2 AND (expires < $2 OR code < $3) ORDER BY expires DESC, code DESC LIMIT $4`,
		workspace, expires, chat.Plain(before.Code), max)
}

// Decide adds to w the statements that settle an approval and queue the turn that
// follows, whose Ask is ask. The write fails with ErrDecided unless it is the first.
func (ws *Waits) Decide(ctx context.Context, w *store.Write, r *Request, approve bool, by Decider, ask string) error {
	if !r.MayBeDecidedBy(by) {
		return errandtype.ErrNotEntitled
	}
	if !time.Now().Before(r.Expires) {
		return errandtype.ErrDecided
	}
	who, status := "the user", Denied
	if r.Staff {
		who = "staff"
	}
	if approve {
		status = Approved
	}
	ws.decide(w, r, status, by.UserID, fmt.Sprintf("was %s by %s", status, who), ask)
	if !approve {
		return nil
	}
	return ws.cancelRepeats(ctx, w, r)
}

// cancelRepeats ends the sender's other requests in the chat for the call that r is
// for, so that nobody approves it twice by mistake. The model can ask anew.
func (ws *Waits) cancelRepeats(ctx context.Context, w *store.Write, r *Request) error {
	if r.Action == "" { // format 1 stored it
		return nil
	}
	open, err := ws.InChat(ctx, Approval, r.Chat)
	for _, other := range open {
		if other.Code != r.Code && other.Action == r.Action && other.Chat == r.Chat {
			ws.decide(w, &other, Cancelled, "", "was cancelled, as it only repeated request "+r.Code+", which was approved", "")
		}
	}
	return err
}

// decide leaves the call's arguments out of the runtime's words, as the model wrote them.
func (ws *Waits) decide(w *store.Write, r *Request, status Status, decider, outcome, ask string) {
	ws.close(w, r, status, decider)
	m := r.message()
	m.Text, m.Ask = fmt.Sprintf("Approval request %s, to call %s, %s.", r.Code, r.Call.Name, outcome), ask
	if status != Approved {
		m.Text += " The call was not run."
	}
	m.Decision = &inbox.Decision{Code: r.Code, Approved: status == Approved, Call: r.Call}
	ws.Inbox.Push(w, m)
}

// CancelLateRepeats cancels the repeats of an approved call that is about to run. A turn
// that was under way when it was approved may have opened one since.
func (ws *Waits) CancelLateRepeats(ctx context.Context, code string) error {
	r, err := ws.Find(ctx, code)
	if r == nil {
		return err
	}
	w := &store.Write{Workspace: r.Chat.Workspace()}
	if err := ws.cancelRepeats(ctx, w, r); err != nil || w.Statements == nil {
		return err
	}
	return ws.Store.Commit(ctx, w)
}
