package wait

import (
	"context"
	"slices"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
)

// ErrIdle fails the write of a stop that finds nothing to stop.
var ErrIdle = words.New("stop.idle", "Nothing is running.")

// Stop adds to w the statements that stop a conversation's running turn and its sub-agents.
// A member of a group stops only their own sub-agents, and those that the turn is waiting for.
func (ws *Waits) Stop(ctx context.Context, w *store.Write, address chat.Address, by queue.Stopper) error {
	member := ""
	if address.GroupID != "" && by == queue.ByUser {
		member = address.UserID
	}
	open, err := ws.InChat(ctx, Subagent, address)
	spares := func(r Request) bool { return member != "" && r.Chat.UserID != member && !r.Awaited }
	var idle error
	if !slices.ContainsFunc(open, func(r Request) bool { return r.Within == nil && !spares(r) }) {
		idle = ErrIdle
	}
	ws.Inbox.Lanes.StopFirst(w, queue.Inbox.Key(address.Conversation()), by, idle)
	ws.stopSubagents(w, address, open, spares)
	return err
}

// stopSubagents adds to w the statements that end a conversation's sub-agents, at any depth,
// and what they wait for. None of them reports, so the model gets a note of those in open.
func (ws *Waits) stopSubagents(w *store.Write, address chat.Address, open []Request, spares func(Request) bool) {
	now, spared := time.Now(), ""
	var notes []inbox.Said
	for _, r := range open {
		switch {
		case r.Within != nil: // it shares the fate of its root
		case spares(r):
			spared += r.Code + " "
		case !r.Awaited: // a call that is awaited gets its result as its turn ends
			notes = append(notes, inbox.Said{Author: journal.BySystem, At: now,
				Text: "The sub-agent " + r.Call.Name + " was stopped, with any approval that it had asked for. No report will come."})
		}
	}
	// This names those that are spared, in $3, so that it also finds any that have begun since the reading.
	const stopped = openInChat + ` AND root <> '' AND replace($3, root, '') = $3`
	ws.Inbox.Lanes.StopAll(w, queue.Inbox, subagentsWhere(stopped), address.Workspace(), address.Conversation(), spared)
	w.Exec(`UPDATE errand.approvals SET status = 'cancelled', decided = $4 WHERE `+stopped, address.Workspace(), address.Conversation(), spared, now.UnixMilli())
	if notes != nil {
		ws.Inbox.Push(w, &inbox.Message{Kind: inbox.Aside, Chat: address, Said: notes})
	}
}

// subagentsWhere returns a query for the lanes of some sub-agents.
func subagentsWhere(condition string) string {
	return `SELECT code AS id FROM errand.approvals WHERE kind || '' = 'subagent' AND ` + condition
}
