// Package errandtest tests an agent with no network: a scripted model, a
// recording messenger, fake time, and a crash at every commit.
//
// For fake time, start the agent inside [testing/synctest.Test]. A week of
// [Rig.Advance] then takes a moment. That needs the default store, since a
// connection to Postgres keeps the fake clock from moving.
package errandtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

// Platform is the platform of a rig's messenger, and the default of its messages.
const Platform = "test"

const patience = time.Minute

// A Rig is an agent under test. It fails the test if the agent sends the model
// a request that a strict provider would refuse.
type Rig struct {
	// Messenger gets what is sent on Platform.
	Messenger *Messenger

	t       testing.TB
	cfg     errand.Config
	referee *referee
	plan    *plan // nil outside CrashAtEveryCommit

	mu    sync.Mutex
	agent *errand.Agent // nil while it is down
	power *power
}

// Start starts an agent that is closed when the test ends. Unless cfg says
// otherwise, its store is a temporary folder and it logs to the test.
func Start(t testing.TB, cfg errand.Config) *Rig {
	t.Helper()
	r := &Rig{Messenger: new(Messenger), t: t, plan: planOf(t)}
	if cfg.Provider == nil {
		cfg.Provider = Script()
	}
	r.referee = &referee{t: t, planned: r.plan != nil, given: map[string]model.Response{}}
	r.referee.watchAll(&cfg)
	if cfg.Store == nil {
		cfg.Store = errand.SQLite(t.TempDir())
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.NewTextHandler(t.Output(), nil)))
	messengers := map[string]errand.Messenger{Platform: r.Messenger}
	maps.Copy(messengers, cfg.Messengers)
	cfg.Messengers = messengers
	r.cfg = cfg
	t.Cleanup(r.Crash)
	r.Agent()
	return r
}

// Agent returns the running agent, and starts it again if it is down. Within
// [CrashAtEveryCommit], call it through [Rig.Do].
func (r *Rig) Agent() *errand.Agent {
	agent, _ := r.running()
	return agent
}

func (r *Rig) running() (*errand.Agent, *power) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.agent != nil && r.power.off.Load() {
		r.kill()
	}
	if r.agent == nil {
		cfg := r.cfg
		r.power = &power{Backend: cfg.Store, plan: r.plan}
		cfg.Store = r.power
		agent, err := errand.New(cfg)
		if err != nil {
			r.t.Fatal(err)
		}
		r.agent = agent
		r.power.armed.Store(true)
	}
	return r.agent, r.power
}

// Crash stops the agent as a kill would: nothing more is written. It stays down
// until the rig is next used, so [time.Sleep] after it is downtime.
func (r *Rig) Crash() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kill()
}

func (r *Rig) kill() {
	if r.agent == nil {
		return
	}
	r.power.off.Store(true)
	now, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.agent.Shutdown(now) // it reports the steps that it cut off
	r.agent = nil
	r.referee.restarted()
}

// Do calls f with the running agent, and again if it fails because of a crash.
func (r *Rig) Do(f func(*errand.Agent) error) error {
	for {
		agent, power := r.running()
		if err := f(agent); err == nil || !power.off.Load() {
			return err
		}
	}
}

// Post has a message accepted, as a webhook would, and does not wait for the
// turn. The default Platform is the rig's, and the default ID is random.
func (r *Rig) Post(m errand.Message) {
	r.t.Helper()
	m.Platform, m.ID = cmp.Or(m.Platform, Platform), cmp.Or(m.ID, rand.Text())
	if err := r.Do(func(a *errand.Agent) error { return a.HandleMessage(r.t.Context(), m) }); err != nil {
		r.t.Fatalf("HandleMessage: %v", err)
	}
}

// Say sends a user's message, waits as Settle does, and returns the replies
// that came meanwhile, a line apart.
func (r *Rig) Say(userID, text string) string {
	r.t.Helper()
	return r.SayMessage(errand.Message{UserID: userID, Text: text})
}

// SayMessage is Say for any message.
func (r *Rig) SayMessage(m errand.Message) string {
	r.t.Helper()
	return r.repliesTo(func() { r.Post(m) })
}

// Advance lets d pass with the agent running, and returns replies as Say does.
func (r *Rig) Advance(d time.Duration) string {
	r.t.Helper()
	return r.repliesTo(func() {
		r.Agent()
		time.Sleep(d)
	})
}

func (r *Rig) repliesTo(act func()) string {
	r.t.Helper()
	before := len(r.Messenger.Replies())
	act()
	r.Settle()
	return strings.Join(r.Messenger.Texts()[before:], "\n")
}

// Settle waits until no turn, hook or delivery is left, and nothing is overdue.
// It fails the test after a minute.
func (r *Rig) Settle() {
	r.t.Helper()
	r.Wait("the agent to finish its work", func() bool {
		var settled bool
		err := r.Do(func(a *errand.Agent) (err error) {
			settled, err = a.Settled(r.t.Context())
			return err
		})
		return err == nil && settled
	})
}

// Wait keeps the agent running until done reports true. It fails the test after a minute.
func (r *Rig) Wait(what string, done func() bool) {
	r.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(pause+pause/2, 50*time.Millisecond) {
		r.Agent() // which starts it again after a crash
		if done() {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("errandtest: waited %v for %s", patience, what)
		}
		time.Sleep(pause)
	}
}
