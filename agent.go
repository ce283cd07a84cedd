// Package errand runs durable chat agents for many users.
//
// [New] builds an [Agent] from a [Config]. [Agent.HandleMessage] stores a
// message, runs the model and its tools, and delivers the reply through a
// [Messenger]; [Agent.Ask] returns it instead. Every step is committed, so after
// a crash or a deploy a turn goes on where it stopped, and no tool with side
// effects runs twice.
//
// Each user has a workspace with memories, files, scheduled tasks and MCP
// servers. Data lives in SQLite by default; package postgres runs the same
// agent on many machines.
package errand

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/base/words"
)

// closeTimeout fits within the 30 seconds that Kubernetes allows after SIGTERM.
const closeTimeout = 20 * time.Second

// An Agent answers messages until it is closed. It is safe for concurrent use.
type Agent struct {
	engine    *engine
	env       *Env
	limits    Limits
	voice     words.Voice
	traits    map[string]Call // what the record says of each tool's calls
	checks    Checks
	staffIdle time.Duration
	mux       *http.ServeMux
	handle    func(http.ResponseWriter, *http.Request, *Agent)

	closing  atomic.Bool
	closed   chan struct{}
	closeErr error // once closed is
}

// New opens the store and starts the agent, which at once takes up any work
// that an earlier run left. Each mistake in cfg is reported as a [*ConfigError].
func New(cfg Config) (*Agent, error) {
	fromEnvironment := cfg.Provider == nil
	problems := cfg.resolve()
	a := &Agent{limits: cfg.Limits, mux: http.NewServeMux(), handle: cfg.Handle, closed: make(chan struct{})}
	a.assemble(&cfg, problems)
	if err := problems.err(); err != nil {
		return nil, err
	}
	if fromEnvironment {
		a.engine.Runner.Trusted = cfg.Provider
	}

	if err := a.engine.Store.Open(context.Background(), cfg.Store, cfg.Logger); err != nil {
		return nil, err
	}
	err := a.mount(cfg.Channels)
	if err == nil {
		err = a.engine.Start()
	}
	if err != nil {
		a.engine.Store.Close()
		return nil, err
	}
	for _, channel := range cfg.Channels {
		a.engine.Go(channel.Platform(), channel.Run)
	}
	return a, nil
}

// ServeHTTP serves /health, then the channels' routes, then [Config.Handle].
func (a *Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/health" {
		a.health(w, r)
	} else if _, route := a.mux.Handler(r); route != "" || a.handle == nil {
		a.mux.ServeHTTP(w, r)
	} else {
		a.handle(w, r, a)
	}
}

func (a *Agent) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if a.engine.Running.Err() != nil {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	} else if a.engine.Store.Check(ctx) != nil {
		http.Error(w, "the store is unavailable", http.StatusServiceUnavailable)
	} else {
		_, _ = io.WriteString(w, "ok\n")
	}
}

// Shutdown starts no further step, waits for those that are running until ctx
// ends, and closes the store. The next start, or another node, does the rest.
// It returns ctx's error if it had to cut steps off, which is as safe as a crash.
func (a *Agent) Shutdown(ctx context.Context) error {
	if !a.closing.Swap(true) {
		a.closeErr = a.engine.Shutdown(ctx)
		close(a.closed)
	}
	select {
	case <-a.closed:
	case <-ctx.Done():
	}
	select {
	case <-a.closed:
		return a.closeErr
	default: // an earlier call is still at it
		return ctx.Err()
	}
}

// Close is [Agent.Shutdown] with a deadline of 20 seconds.
func (a *Agent) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return a.Shutdown(ctx)
}

// Settled reports whether no turn, hook or delivery is left on any node, and no task or wait is overdue.
func (a *Agent) Settled(ctx context.Context) (bool, error) { return a.engine.Settled(ctx) }

// Env returns the agent's state, files and model provider.
func (a *Agent) Env() *Env { return a.env }

// State returns the program's key-value store.
func (a *Agent) State() *State { return a.env.State }

// Limits returns the limits in force, with their defaults filled in.
func (a *Agent) Limits() Limits { return a.limits }

// Logger returns the agent's logger, for channels.
func (a *Agent) Logger() *slog.Logger { return a.engine.Logger }
