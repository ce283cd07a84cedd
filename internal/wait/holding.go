package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// Holding declares what becomes of requests. The table is named after the first kind that it held.
func (ws *Waits) Holding() workspace.Holding {
	return workspace.Holding{
		Tables: []string{"approvals"},
		// A takeover is the staff's to end, and holds nothing that the user said.
		Reset: func(w *store.Write) { forget(w, `workspace = $1 AND NOT (`+openTakeover+`)`, w.Workspace) },
		Erase: func(w *store.Write) { w.Exec(`DELETE FROM errand.approvals WHERE workspace = $1`, w.Workspace) },
		DeleteChat: func(_ context.Context, w *store.Write, of chat.Address) error {
			ws.Inbox.Lanes.DropAll(w, queue.Inbox, subagentsWhere(openInChat), w.Workspace, of.Conversation())
			forget(w, `workspace = $1 AND conversation = $2`, w.Workspace, of.Conversation())
			return nil
		},
		Export: ws.export,
		Prune: func(ctx context.Context, u workspace.Upkeep) error {
			return errors.Join(
				u.Delete(ctx, "approvals", "code", "status <> 'open' AND decided < $1", u.AtMost(90*workspace.Day)),
				u.Delete(ctx, "approvals", "code", "workspace = '' AND status = 'early' AND decided < $1", earlyFor))
		},
	}
}

// forget deletes requests. Of a wait for an outside result it keeps the digest of the key, so
// that a result which comes after all is refused, and not kept for somebody else's call.
func forget(w *store.Write, where string, args ...any) {
	w.Exec(fmt.Sprintf(`UPDATE errand.approvals SET workspace = '', conversation = '', status = 'cancelled', decided = $%d, request = $%d
		WHERE kind || '' = 'outside' AND %s`, len(args)+1, len(args)+2, where), append(slices.Clone(args), time.Now().UnixMilli(), []byte(`{"kind":"outside"}`))...)
	w.Exec(`DELETE FROM errand.approvals WHERE `+where, args...)
}

func (ws *Waits) export(ctx context.Context, to *workspace.Archive) error {
	type exported struct {
		Request
		Status  Status    `json:"status"`
		Decided time.Time `json:"decided,omitzero"`
	}
	var approvals, others []exported
	requests, err := ws.list(ctx, `workspace = $1 ORDER BY expires, code`, to.Workspace)
	for _, r := range requests {
		r.Within = nil // a profile is the operator's
		if r.Kind == Approval {
			approvals = append(approvals, exported{r, r.Status, r.Decided})
		} else {
			others = append(others, exported{r, r.Status, r.Decided})
		}
	}
	to.Note("approvals", approvals)
	to.Note("waits", others)
	return err
}
