// Package registry knows which MCP servers a workspace has: the operator's, and
// those that its user installed. It offers their tools to a turn, and signs the
// user in to those that ask for it.
package registry

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace"
)

const (
	// firstWait is how long after start-up turns wait for an operator's server to list its tools.
	firstWait  = 10 * time.Second
	closeGrace = 2 * time.Second
)

// Config holds what a registry is made of.
type Config struct {
	Store     *store.Store
	Pool      mcp.Options
	Logger    *slog.Logger
	SecretKey string // the program's, or ""
	// PublicURL is where browsers reach the agent, with no slash at its end, or "".
	PublicURL              string
	Operator               []errandtype.MCPServer
	MaxServers, CacheBytes int
}

// Chats is how a sign-in reaches the user and the call that waits for it.
type Chats struct {
	Outbox *deliver.Outbox
	Voice  words.Voice
	// Complete gives a waiting call its result.
	Complete func(ctx context.Context, key, result string) error
}

// A Registry holds the servers, and the connections to them.
type Registry struct {
	// Chats must be set before Start.
	Chats Chats

	config       Config
	store        *store.Store
	logger       *slog.Logger
	pool         *mcp.Pool
	stored       *workspace.Cache[[]Server]
	call, search *tool.Tool
	locks        guard.Locks
	relisting    sync.Map // of an owner and a server's name

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	ready      chan struct{} // closed when the operator's servers have had their first chance

	mu       sync.Mutex
	operator []Server // with all the tools that they last listed
}

// New returns a registry that serves turns once Start is called.
func New(c Config) *Registry {
	r := &Registry{config: c, store: c.Store, logger: c.Logger, ready: make(chan struct{})}
	r.life, r.end = context.WithCancel(context.Background())
	c.Pool.Changed = r.changed
	r.pool = mcp.NewPool(c.Pool)
	r.stored = workspace.NewCache(c.CacheBytes, sizeOf, r.rows)
	r.call, r.search = r.callTool(), r.searchTool()
	for _, configured := range c.Operator {
		s := Server{Name: strings.TrimSpace(configured.Name), configured: &configured, listed: time.Now()}
		if configured.OAuth != nil {
			s.row, s.SignedOut = personalRow(s.Name), true
		}
		r.operator = append(r.operator, s)
	}
	return r
}

// Start lists the tools of the operator's servers in the background.
func (r *Registry) Start() {
	var first sync.WaitGroup
	for _, s := range r.operators() {
		if s.isShared() {
			first.Go(func() { _, _ = r.relist(r.life, "", s) }) // it logs a failure
		}
	}
	ready := sync.OnceFunc(func() { close(r.ready) })
	patience := time.AfterFunc(firstWait, ready)
	r.background.Go(func() {
		first.Wait()
		patience.Stop()
		ready()
	})
}

// Close ends the connections and the background work.
func (r *Registry) Close() {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.pool.Close()
	r.background.Wait()
}

// spawn runs a job that Close waits for. It reports false once Close has begun.
func (r *Registry) spawn(job func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() == nil {
		r.background.Go(job)
	}
	return r.life.Err() == nil
}

// spawnWithGrace is spawn for a job that cannot be done again, which Close lets go on for closeGrace.
func (r *Registry) spawnWithGrace(timeout time.Duration, job func(context.Context)) bool {
	return r.spawn(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		defer context.AfterFunc(r.life, func() { time.AfterFunc(closeGrace, cancel) })()
		job(ctx)
	})
}

func (r *Registry) operators() []Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.operator)
}

// Gated reports whether a call of some server's tool can need an approval.
func (r *Registry) Gated() bool {
	return slices.ContainsFunc(r.config.Operator, func(s errandtype.MCPServer) bool { return s.Approval != nil })
}

// Personal reports whether users sign in to some server of the operator's.
func (r *Registry) Personal() bool {
	return slices.ContainsFunc(r.config.Operator, func(s errandtype.MCPServer) bool { return s.OAuth != nil })
}
