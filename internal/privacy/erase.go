// Package privacy erases, exports and ages what is stored about people.
package privacy

import (
	"context"

	"github.com/errand/errand/internal/approval"
	"github.com/errand/errand/internal/feed"
	"github.com/errand/errand/internal/files"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/lane"
	"github.com/errand/errand/internal/mcp/registry"
	"github.com/errand/errand/internal/memory"
	"github.com/errand/errand/internal/outbox"
	"github.com/errand/errand/internal/schedule"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/usage"
	"github.com/errand/errand/internal/workspace"
)

// Data is everything that holds a part of a workspace.
type Data struct {
	Store     *store.Store
	Lanes     *lane.Lanes
	Inbox     *inbox.Inbox
	Outbox    *outbox.Outbox
	Files     *files.Files
	Feeds     *feed.Feeds
	Tasks     *schedule.Tasks
	Approvals *approval.Approvals
	Servers   *registry.Registry
}

// Reset adds to w the statements that empty its workspace and end its turns.
// Replies and hook events on their way still arrive, and the tokens still count.
func (d *Data) Reset(w *store.Write) {
	d.Inbox.Erase(w)
	journal.Erase(w)
	d.Feeds.Erase(w)
	memory.Erase(w)
	files.Erase(w)
	schedule.Erase(w)
	approval.Erase(w)
	d.Servers.Erase(w)
	workspace.Erase(w)
}

// Erase deletes all of a workspace, and the copies that deleting leaves behind.
func (d *Data) Erase(ctx context.Context, key string) error {
	w := &store.Write{Workspace: key}
	d.Reset(w)
	d.Outbox.Erase(w)
	d.Lanes.Erase(w, lane.Hooks)
	usage.Erase(w)
	if err := d.Store.Commit(ctx, w); err != nil {
		return err
	}
	if err := d.Files.EmptyTrash(ctx); err != nil {
		return err
	}
	return d.Store.Driver.Scrub(ctx)
}
