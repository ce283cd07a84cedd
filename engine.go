package errand

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/errand/errand/internal/base/descriptors"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/builtin/command"
	"github.com/errand/errand/internal/builtin/mcp/registry"
	"github.com/errand/errand/internal/builtin/schedule"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/intake"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/internal/workspace/state"
	"github.com/errand/errand/internal/workspace/usage"
)

const (
	// Alone, a process knows when things are due, and polls only in case the
	// clock jumps. In a cluster, other nodes make things due.
	pollAlone   = time.Minute
	pollCluster = time.Second
	upkeepEvery = time.Hour
)

// An engine is an agent's parts. It starts and stops their background work.
type engine struct {
	Store     *store.Store
	Lanes     *queue.Lanes
	Inbox     *inbox.Inbox
	Outbox    *deliver.Outbox
	Files     *files.Files
	Feeds     *deliver.Feeds
	Tasks     *schedule.Tasks
	Waits     *wait.Waits
	Servers   *registry.Registry
	Followers *deliver.Followers
	Index     *index.Index
	Holdings  *workspace.Holdings
	Bus       *queue.Bus
	Intake    *intake.Intake
	Runner    *turn.Runner
	Events    *deliver.Events
	Builtins  *command.Builtins
	State     *state.State
	Logger    *slog.Logger
	Retention time.Duration

	// Running ends when a shutdown begins.
	Running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Start takes up the work that the store holds.
func (e *engine) Start() error {
	descriptors.Reserve()
	e.Running, e.stop = context.WithCancel(context.Background())
	e.Followers.Start()
	e.Lanes.Handle(queue.Inbox, e.Runner.Work)
	e.Lanes.Handle(queue.Outbox, e.Outbox.Work)
	e.Lanes.Handle(queue.Hooks, e.Events.Work)
	if err := e.Lanes.Start(e.Running); err != nil {
		e.stop()
		return err
	}
	e.Servers.Start()

	poll := pollAlone
	if e.Store.Cluster != nil {
		poll = pollCluster
	}
	e.background.Go(func() { e.Lanes.Dispatch(e.Running, poll) })
	e.every(e.Tasks.Alarm, poll, e.led(e.Tasks.Fire))
	e.every(e.Waits.Alarm, poll, e.led(e.Waits.Expire))
	e.every(e.Index.Alarm, time.Minute, e.Index.Job)

	e.every(queue.NewAlarm(), 15*time.Second, e.led(usage.Sum(e.Store)))
	nextUpkeep := time.Now().Add(time.Minute) // not while a restart has work to catch up on
	e.every(queue.NewAlarm(), time.Minute, e.led(func(ctx context.Context, now time.Time) (time.Time, error) {
		if now.Before(nextUpkeep) {
			return nextUpkeep, nil
		}
		nextUpkeep = now.Add(upkeepEvery)
		return nextUpkeep, e.Holdings.Prune(ctx, now, e.Retention)
	}))
	return nil
}

func (e *engine) every(a *queue.Alarm, poll time.Duration, job queue.Job) {
	e.background.Go(func() { a.Run(e.Running, e.Logger, poll, job) })
}

// led has a job run on one node of a cluster. It would be safe on all, but wasteful.
func (e *engine) led(job queue.Job) queue.Job {
	return func(ctx context.Context, now time.Time) (time.Time, error) {
		if cluster := e.Store.Cluster; cluster != nil && !cluster.Leads() {
			return time.Time{}, nil
		}
		return job(ctx, now)
	}
}

// Go runs f until it returns nil or a shutdown begins, again after each error.
func (e *engine) Go(name string, f func(context.Context) error) {
	e.background.Go(func() {
		for pause := time.Second; ; pause = min(2*pause, time.Minute) {
			began := time.Now()
			err := guard.Call(func() error { return f(e.Running) })
			if err == nil || e.Running.Err() != nil {
				return
			}
			if time.Since(began) > time.Minute {
				pause = time.Second
			}
			e.Logger.Error("errand: a channel failed; it will be restarted", "platform", name, guard.Attr(err))
			select {
			case <-time.After(pause):
			case <-e.Running.Done():
				return
			}
		}
	})
}

// Settled reports whether no work is queued or overdue. Work passes from timers to lanes, so it looks in that order.
func (e *engine) Settled(ctx context.Context) (bool, error) {
	overdueTask := func(ctx context.Context) (bool, error) {
		return e.Store.Get(ctx, store.Select(`SELECT 1 FROM errand.tasks WHERE paused = 0 AND due <= $1 LIMIT 1`, time.Now().UnixMilli()).To(new(int)))
	}
	for _, pending := range []func(context.Context) (bool, error){overdueTask, e.Waits.Overdue, e.Lanes.HasWork} {
		if found, err := pending(ctx); found || err != nil {
			return false, err
		}
	}
	return !e.Runner.HasChores(), nil
}

// Shutdown lets running steps finish until ctx ends, and closes the store.
func (e *engine) Shutdown(ctx context.Context) error {
	defer e.Store.CutOffAfter(ctx)()
	e.stop()
	cut := e.Lanes.Shutdown(ctx)
	e.background.Wait()
	if e.Store.Cluster != nil {
		e.Store.Cluster.Leave()
	}
	e.Servers.Close()
	return errors.Join(cut, e.Store.Close())
}
