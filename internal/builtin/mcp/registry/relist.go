package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace"
)

const (
	// A tool list is fetched again, in the background, when a turn finds it this old.
	staleAfter = time.Hour
	// retryAfter is that age for a shared server that did not answer.
	retryAfter = 30 * time.Second
)

// freshen has a stale list fetched again, by one job at a time.
func (r *Registry) freshen(owner string, s Server) {
	if s.SignedOut || time.Since(s.listed) <= staleAfter {
		return
	}
	if s.isShared() {
		owner = ""
	}
	key := [2]string{owner, s.Name}
	if _, running := r.relisting.LoadOrStore(key, true); !running {
		r.spawn(func() {
			_, _ = r.relist(r.life, owner, s) // the server keeps its list
			r.relisting.Delete(key)
		})
	}
}

// relist asks a server for its tools, keeps the answer, and returns the server with it.
func (r *Registry) relist(ctx context.Context, owner string, s Server) (Server, error) {
	var listing mcp.Listing
	err := r.use(ctx, owner, s, func(target mcp.Server) (err error) {
		listing, err = r.pool.List(ctx, target)
		return err
	})
	s.listed = time.Now()
	switch {
	case err == nil:
		s.Tools, s.instructions = listing.Tools, listing.Instructions
	case ctx.Err() != nil || s.SignedOut:
		return s, err
	case s.isShared():
		r.logger.Warn("errand: an MCP server did not list its tools", "server", s.Name, "error", err)
		s.listed = s.listed.Add(retryAfter - staleAfter)
	}
	r.keep(ctx, owner, s, err == nil)
	return s, err
}

// changed takes the list that a connected server has announced.
func (r *Registry) changed(from mcp.Server, listing mcp.Listing) {
	var rows []Server
	if from.Owner != "" {
		rows, _ = r.rows(r.life, from.Owner) // without them, the list is fetched when it is stale
	}
	s, ok := named(r.join(rows), from.Name)
	if !ok || s.SignedOut {
		return
	}
	// The connection may have outlived its server, whose name another now has.
	if target, err := r.target(from.Owner, s); err == nil && target.URL == from.URL && target.Owner == from.Owner {
		s.Tools, s.instructions, s.listed = listing.Tools, listing.Instructions, time.Now()
		r.keep(r.life, from.Owner, s, true)
	}
}

// keep stores when a server was asked for its list and, if it answered, the list.
func (r *Registry) keep(ctx context.Context, owner string, s Server, answered bool) {
	if s.isShared() {
		r.keepShared(s, answered)
		return
	}
	w := &store.Write{Workspace: owner}
	if s.SignedOut { // it lists its tools to anyone, and asks for a sign-in on a call
		w.Exec(`INSERT INTO errand.servers (workspace, name, listed, sealed, tools, instructions) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			owner, s.row, s.listed.UnixMilli(), noAccess, codec.Encode(s.Tools), []byte(s.instructions))
	} else {
		w.Require(ErrNotInstalled, `UPDATE errand.servers SET listed = $4 WHERE workspace = $1 AND name = $2 AND sealed = $3`,
			owner, s.row, s.sealed, s.listed.UnixMilli())
		if answered {
			w.Exec(`UPDATE errand.servers SET tools = $3, instructions = $4 WHERE workspace = $1 AND name = $2`,
				owner, s.row, codec.Encode(s.Tools), []byte(s.instructions))
		}
	}
	workspace.Touch(w)
	if err := r.store.Commit(ctx, w); err != nil && ctx.Err() == nil && !errors.Is(err, ErrNotInstalled) {
		r.logger.Warn("errand: an MCP server's tools could not be stored", "server", s.Name, "error", err)
	}
}

func (r *Registry) keepShared(s Server, answered bool) {
	if unmatched := s.unmatched(); answered && len(unmatched) > 0 {
		r.logger.Warn("errand: an MCP server has no tool of a name in its rules", "server", s.Name, "names", unmatched)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := &r.operator[slices.IndexFunc(r.operator, func(o Server) bool { return o.configured == s.configured })]
	kept.listed = s.listed
	if answered {
		kept.Tools, kept.instructions = s.Tools, s.instructions
	}
}
