package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace"
)

var (
	// ErrNotInstalled means that the workspace has installed no server of that name.
	ErrNotInstalled = words.New("mcp.not_installed", "No server of that name is installed.")
	errAddress      = words.New("mcp.bad_address", "The address must be a URL that starts with https://")
)

// A User is who asks for a server, and where.
type User struct {
	Chat chat.Address `json:"chat"`
	Name string       `json:"name,omitempty"`
}

// An Outcome is a server that is installed, or else the link with which the user signs in to it.
type Outcome struct {
	Name   string
	Tools  int
	SignIn *errandtype.SignInError
}

// Phrase tells the user of the outcome.
func (o Outcome) Phrase() *words.Phrase {
	if o.SignIn != nil {
		return words.New("mcp.sign_in", "To use `{server}`, sign in here:\n{link}\n\nThe link works once, within {minutes} minutes. Do not pass it on.",
			"server", o.Name, "link", o.SignIn.Link, "minutes", fmt.Sprint(linkLifetime.Minutes()))
	}
	return words.New("mcp.installed", "Installed `{server}`, with {count} tools. To remove it, send /uninstall {server}", "server", o.Name, "count", fmt.Sprint(o.Tools))
}

// Add lists a server's tools, and adds to w the statements that install it,
// or that begin a sign-in to it. Installing a URL again replaces its token and its tools.
func (r *Registry) Add(ctx context.Context, w *store.Write, by User, address, token string) (Outcome, error) {
	access := access{URL: strings.Trim(address, "<> \t"), Token: strings.TrimSpace(token)}
	parsed, err := url.Parse(access.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Outcome{}, errAddress
	}
	if !r.hasKey() && (access.Token != "" || parsed.User != nil || parsed.RawQuery != "") {
		return Outcome{}, errNoKey
	}
	target := access.server(w.Workspace, cmp.Or(cleanName(parsed.Hostname()), "server"))
	listing, err := r.probe(ctx, target)
	if challenge, ok := errors.AsType[*mcp.Challenge](err); ok && !hasCredentials(target) {
		return r.beginSignIn(ctx, w, by, Server{Name: target.Name}, target, challenge, "")
	} else if err != nil {
		return Outcome{}, err
	}
	name, err := r.add(ctx, w, access, target.Name, nil, listing)
	return Outcome{Name: name, Tools: len(listing.Tools)}, err
}

// probe lists the tools of a server on a connection of its own.
func (r *Registry) probe(ctx context.Context, target mcp.Server) (mcp.Listing, error) {
	target.Owner = rand.Text()
	defer r.pool.Drop(target.Owner, "")
	return r.pool.List(ctx, target)
}

// add adds to w the statements that install a server, and returns its name. tokens may be nil.
func (r *Registry) add(ctx context.Context, w *store.Write, a access, host string, tokens []byte, listing mcp.Listing) (string, error) {
	sealed, err := seal(r, w.Workspace, a)
	if err != nil {
		return "", err
	}
	rows, err := r.rows(ctx, w.Workspace)
	if err != nil {
		return "", err
	}
	name := r.nameFor(w.Workspace, r.join(rows), a.URL, cmp.Or(cleanName(listing.Name), host))
	put(w, name, sealed, tokens, listing)
	workspace.Cap(w, &errandtype.LimitError{Limit: "MCPServers", Max: r.config.MaxServers},
		`SELECT count(*) FROM errand.servers WHERE workspace = $1 AND name NOT LIKE '@%'`, r.config.MaxServers)
	return name, nil
}

func put(w *store.Write, row string, sealed, tokens []byte, listing mcp.Listing) {
	workspace.Touch(w)
	w.Exec(`INSERT INTO errand.servers (workspace, name, listed, sealed, tools, instructions, tokens) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (workspace, name) DO UPDATE SET listed = $3, sealed = $4, tools = $5, instructions = $6, tokens = $7, leased = 0`,
		w.Workspace, row, time.Now().UnixMilli(), sealed, codec.Encode(listing.Tools), []byte(listing.Instructions), append([]byte{}, tokens...))
}

// nameFor never gives the name of another server, so none can pose as the operator's.
func (r *Registry) nameFor(owner string, servers []Server, address, wanted string) string {
	for _, s := range servers {
		if target, err := r.target(owner, s); err == nil && s.configured == nil && target.URL == address {
			return s.Name
		}
	}
	for n, name := 2, wanted; ; n++ {
		if _, taken := named(servers, name); !taken {
			return name
		}
		name = fmt.Sprint(wanted, "-", n)
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9_.-]+`)

func cleanName(name string) string {
	return strings.Trim(limit.Bytes(notInName.ReplaceAllString(strings.ToLower(name), "-"), 40), "-.")
}

// Uninstall adds to w the statements that remove a server, or sign out of one of
// the operator's. Its open links stop working.
func (r *Registry) Uninstall(w *store.Write, name string) {
	name = strings.Trim(name, "` \t\n")
	installed, personal := notInName.ReplaceAllString(strings.ToLower(name), "-"), personalRow(name)
	r.revokeAfter(w, `workspace = $2 AND name IN ($3, $4)`, w.Workspace, installed, personal)
	w.Require(ErrNotInstalled, `DELETE FROM errand.servers WHERE workspace = $1 AND name IN ($2, $3)`, w.Workspace, installed, personal)
	w.Exec(`DELETE FROM errand.sign_ins WHERE workspace = $1 AND server IN ($2, $3)`, w.Workspace, installed, personal)
	workspace.Touch(w)
	connection := installed
	if s, ok := named(r.operators(), name); ok {
		connection = s.Name
	}
	w.After(func() { r.pool.Drop(w.Workspace, connection) })
}
