package registry

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/builtin/mcp/oauth"
	"github.com/errand/errand/internal/store"
)

const (
	// A refresh must be stored within leaseTime, after which another node may try.
	refreshTimeout = 20 * time.Second
	leaseTime      = 30 * time.Second
	leasePoll      = 100 * time.Millisecond
)

var errLeased = errors.New("another node is refreshing the token")

// A grant is what signing in to a server gave.
type grant struct {
	// URL is the only server that may see the token.
	URL    string       `json:"url"`
	Client oauth.Client `json:"client"`
	Scopes []string     `json:"scopes,omitempty"` // that were asked for
	Token  oauth.Token  `json:"token"`

	sealed []byte // as it was read
	leased time.Time
}

// grant reads a server's grant, which is zero if there is none that can be used.
func (r *Registry) grant(ctx context.Context, s Server, target mcp.Server) (grant, error) {
	var sealed []byte
	var leased int64
	_, err := r.store.Get(ctx, store.Select(`SELECT tokens, leased FROM errand.servers WHERE workspace = $1 AND name = $2`, target.Owner, s.row).To(&sealed, &leased))
	if err != nil || len(sealed) == 0 {
		return grant{}, err
	}
	g, err := unseal[grant](r, target.Owner, sealed)
	if err != nil || g.URL != target.URL {
		return grant{}, nil //nolint:nilerr // it is logged, and a new sign-in mends it
	}
	g.sealed, g.leased = sealed, time.UnixMilli(leased)
	return g, nil
}

// token returns the best access token that there is, or "". It refreshes one
// that is due, or that the server has rejected. One that cannot be refreshed is
// returned all the same: the server's refusal says how to sign in again.
//
// A service may end the whole grant when a refresh token is used twice. So the
// calls of a node take turns, and the nodes take a lease on the row.
func (r *Registry) token(ctx context.Context, s Server, target mcp.Server, rejected string) (token string, err error) {
	err = r.locks.Do(ctx, chat.Digest("token", target.Owner, s.row), func() error {
		for {
			g, err := r.grant(ctx, s, target)
			token = g.Token.Access
			due := !g.Token.Due.IsZero() && time.Now().After(g.Token.Due)
			if err != nil || g.Token.Refresh == "" || !due && token != rejected {
				return err
			}
			if time.Now().After(g.leased) {
				token, err = r.refreshAside(ctx, s, target, g)
				if !errors.Is(err, errLeased) {
					return err
				}
			}
			select {
			case <-time.After(leasePoll):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	return token, err
}

// refreshAside lets a refresh finish when its caller gives up, since the old
// refresh token may be spent by then.
func (r *Registry) refreshAside(ctx context.Context, s Server, target mcp.Server, g grant) (string, error) {
	var token string
	done := make(chan error, 1)
	started := r.spawnWithGrace(leaseTime, func(ctx context.Context) {
		var err error
		token, err = r.refresh(ctx, s, target, g)
		done <- err
	})
	if !started {
		return "", errandtype.ErrClosed
	}
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (r *Registry) refresh(ctx context.Context, s Server, target mcp.Server, g grant) (string, error) {
	now := time.Now()
	lease := &store.Write{Workspace: target.Owner}
	lease.Require(errLeased, `UPDATE errand.servers SET leased = $4 WHERE workspace = $1 AND name = $2 AND tokens = $3 AND leased <= $5`,
		target.Owner, s.row, g.sealed, now.Add(leaseTime).UnixMilli(), now.UnixMilli())
	if err := r.store.Commit(ctx, lease); err != nil {
		return "", err
	}

	asking, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	next, failure := s.withSecret(g.Client).Refresh(asking, r.pool.Reach(target), g.Token)
	switch {
	case failure == nil:
		g.Token = next
	case errors.Is(failure, oauth.ErrRefused):
		r.logger.Info("errand: a user's sign-in to an MCP server has ended", "server", s.Name, "error", failure)
		g.Token.Refresh, failure = "", nil
	default:
		r.logger.Warn("errand: an MCP server's token could not be refreshed", "server", s.Name, "error", failure)
	}

	sealed, err := seal(r, target.Owner, g)
	if err != nil {
		return "", err
	}
	// This changes nothing if the user has since uninstalled the server, or signed in again.
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		w := &store.Write{Workspace: target.Owner}
		w.Exec(`UPDATE errand.servers SET tokens = $4, leased = 0 WHERE workspace = $1 AND name = $2 AND tokens = $3`, target.Owner, s.row, g.sealed, sealed)
		return struct{}{}, r.store.Commit(ctx, w)
	})
	return g.Token.Access, errors.Join(failure, err)
}

// revokeAfter has the tokens in the rows that w is about to delete revoked once it
// commits. That is tried once: to try again, they would have to be kept.
func (r *Registry) revokeAfter(w *store.Write, rows string, args ...any) {
	var joined []byte // a statement of a write can return only one row
	between := []byte(rand.Text())
	w.Add(store.Select(`SELECT coalesce(string_agg(tokens, $1), $1) FROM errand.servers WHERE `+rows, append([]any{between}, args...)...).To(&joined))
	w.After(func() {
		for sealed := range bytes.SplitSeq(joined, between) {
			if len(sealed) > 0 {
				r.spawnWithGrace(refreshTimeout, func(ctx context.Context) { r.revoke(ctx, w.Workspace, sealed) })
			}
		}
	})
}

func (r *Registry) revoke(ctx context.Context, owner string, sealed []byte) {
	g, err := unseal[grant](r, owner, sealed)
	if err != nil {
		return // it is logged
	}
	target := access{URL: g.URL}.server(owner, "")
	for _, s := range r.operators() {
		if !s.isShared() && s.configured.URL == g.URL {
			target, g.Client = mcp.Configured(*s.configured), s.withSecret(g.Client)
		}
	}
	if err := g.Client.Revoke(ctx, r.pool.Reach(target), g.Token); err != nil {
		r.logger.Warn("errand: a deleted sign-in to an MCP server stays valid at its service", "host", hostOf(g.URL), "error", err)
	}
}

// withSecret adds the secret of the operator's client. It is never stored, so it can be changed.
func (s Server) withSecret(client oauth.Client) oauth.Client {
	if s.configured != nil && s.configured.OAuth.ClientID == client.ID {
		client.Secret = s.configured.OAuth.ClientSecret
	}
	return client
}
