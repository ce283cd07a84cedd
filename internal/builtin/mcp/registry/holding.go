package registry

import (
	"context"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// Holding declares what becomes of a workspace's servers and sign-ins. An export
// names the servers, and holds no credential.
func (r *Registry) Holding() workspace.Holding {
	return workspace.Holding{
		Tables: []string{"servers", "sign_ins"},
		Reset: func(w *store.Write) {
			r.revokeAfter(w, `workspace = $2`, w.Workspace)
			w.Exec(`DELETE FROM errand.servers WHERE workspace = $1`, w.Workspace)
			w.Exec(`DELETE FROM errand.sign_ins WHERE workspace = $1`, w.Workspace)
			w.After(func() { r.pool.Drop(w.Workspace, "") })
		},
		DeleteChat: func(_ context.Context, w *store.Write, of chat.Address) error {
			w.Exec(`DELETE FROM errand.sign_ins WHERE workspace = $1 AND conversation = $2`, w.Workspace, of.Conversation())
			return nil
		},
		Export: func(ctx context.Context, to *workspace.Archive) error {
			servers, err := r.Installed(ctx, to.Workspace)
			to.Note("mcp_servers", namesOf(servers))
			return err
		},
		Prune: func(ctx context.Context, u workspace.Upkeep) error {
			return u.Delete(ctx, "sign_ins", "id", "expires < $1", quietTime)
		},
	}
}

func namesOf(servers []Server) (names []string) {
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return names
}
