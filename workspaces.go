package errand

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/builtin/mcp/registry"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// Workspaces finds the users and groups that have stored anything.
type Workspaces struct{ agent *Agent }

// Workspaces returns the agent's users and groups.
func (a *Agent) Workspaces() Workspaces { return Workspaces{a} }

// A Workspace is a user's or a group's.
type Workspace struct {
	// Owner has only a UserID, or only a Platform and a GroupID.
	Owner Chat
	// Cursor is its place in the list that yielded it.
	Cursor Cursor
}

// A WorkspaceQuery picks workspaces. The zero value picks every user's.
type WorkspaceQuery struct {
	// Groups picks every group's.
	Groups bool
	// Prefix picks instead the users and groups whose id starts with it, in any case.
	// It also looks behind a platform's name, so "123" finds "telegram:123".
	Prefix string
	// After goes on from a workspace of the same list.
	After Cursor
}

// List yields workspaces by id, groups first.
func (ws Workspaces) List(ctx context.Context, q WorkspaceQuery) iter.Seq2[Workspace, error] {
	e, ranges := ws.agent.engine, []workspace.Range{workspace.Users}
	start, err := q.After.key()
	if q.Prefix != "" && err == nil {
		ranges, err = workspace.Like(ctx, e.Store, q.Prefix, slices.Collect(maps.Keys(e.Outbox.Routes)))
	} else if q.Groups {
		ranges = []workspace.Range{workspace.Groups}
	}
	if err != nil {
		return failing[Workspace](err)
	}
	keys := store.Pages(listPage, func(last string, n int) ([]string, error) {
		return workspace.Search(ctx, e.Store, ranges, cmp.Or(last, start), n)
	})
	return converted(keys, func(key string) Workspace {
		owner, _ := chat.OfWorkspace(key) // the store holds no other keys
		return Workspace{Chat(owner), Cursor(key)}
	})
}

// Timezone returns the zone that a workspace has chosen, or "".
func (ws Workspaces) Timezone(ctx context.Context, of Chat) (string, error) {
	key, err := of.workspace()
	if err != nil {
		return "", err
	}
	settings, err := workspace.Load(ctx, ws.agent.engine.Store, key)
	return settings.Zone, err
}

// ServerInfo describes an MCP server, by the tools that it last listed.
type ServerInfo struct {
	Name string
	// Shared marks one of [MCP.Servers]. Any other was installed by the workspace.
	Shared bool
	Tools  []ToolInfo
}

// Servers returns the MCP servers that a workspace has, and connects to none.
func (ws Workspaces) Servers(ctx context.Context, of Chat) ([]ServerInfo, error) {
	key, err := of.workspace()
	if err != nil {
		return nil, err
	}
	describe := func(servers []registry.Server, shared bool) []ServerInfo {
		return convert(servers, func(s registry.Server) ServerInfo {
			return ServerInfo{s.Name, shared, convert(s.Tools, func(t mcp.Tool) ToolInfo {
				return ToolInfo{Name: t.Name, Description: t.Description, Server: s.Name}
			})}
		})
	}
	own, err := ws.agent.engine.Servers.Installed(ctx, key)
	return append(describe(own, false), describe(ws.agent.engine.Servers.Shared(), true)...), err
}
