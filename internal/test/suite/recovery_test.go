package suite

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

func TestAReplyWaitsForAMessengerThatADeployLeftOut(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Store = errand.SQLite(t.TempDir())
		sms, with := new(errandtest.Messenger), cfg
		with.Messengers = map[string]errand.Messenger{"sms": sms, "web": errand.Feed}
		g := newGate()
		w := start(t, with, g.before(say("cut off")), g.before(say("cut off")))
		for platform := range with.Messengers {
			w.Post(errand.Message{Platform: platform, UserID: "ann", Text: "hi"})
			<-g.entered
		}
		w.Crash()

		w = start(t, cfg, say("hello"), say("hello"))
		time.Sleep(time.Second)
		w.Crash()

		w = start(t, with)
		w.Settle()
		equal(t, len(sms.Texts()), 1)
		items := must(w.Agent().ReadFeed(t.Context(), errand.Chat{Platform: "web", UserID: "ann"}, errand.FeedQuery{}))
		equal(t, items[len(items)-1].Text, "hello")
	})
}

type brokenError struct{ text string }

func (e *brokenError) Error() string { return e.text }

func TestANilPointerAsAnErrorDoesNotEndTheProcess(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var broken *brokenError
		cfg.Tools = []errand.Tool{simple("careless", func(context.Context, *errand.ToolContext) (string, error) { return "", broken })}
		w := start(t, cfg)
		var sent atomic.Bool
		w.Messenger.Refuse(func(errand.Reply) error {
			if sent.Swap(true) {
				return nil
			}
			return broken
		})
		has(t, w.use("ann", "careless", "{}"), "crashed")
		equal(t, len(w.Messenger.Texts()), 1)

		w = start(t, errand.Config{Provider: errandtest.Answer(func(context.Context, *model.Request) (*model.Response, error) {
			return nil, (*model.Error)(nil)
		})})
		has(t, w.Say("ann", "hi"), "could not answer")
	})
}

func TestAFilteredResultDoesNotStopLaterTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		read := func(context.Context, *errand.ToolContext) (string, error) { return "forbidden", nil }
		cfg.Tools = []errand.Tool{simple("read", read), simple("unseal", read)}
		cfg.Tools[1].Approval = &errand.Approval{}
		w := start(t, cfg, calls(model.Call{Name: "read"}, model.Call{Name: "read"}), filtered, call("unseal", "{}"), filtered, filtered)
		has(t, w.Say("ann", "harmless"), "content filter")
		w.Say("ann", "unseal it")
		has(t, w.Approve(), "content filter")
		for range 2 {
			prompt := w.chat(from("ann", "well?"))
			has(t, prompt, "harmless", "was approved", "left out")
			lacks(t, prompt, "forbidden")
			w.Crash()
		}
	})
}

func TestAStoppedTurnLeavesNoRequestToWaitFor(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		g := newGate()
		cfg.Tools = []errand.Tool{
			refundTool(new(list), errand.Approval{}),
			simple("slow", func(ctx context.Context, _ *errand.ToolContext) (string, error) { return "", g.pass(ctx) }),
		}
		w := start(t, cfg, calls(refundOf(5), model.Call{Name: "slow"}))
		w.Post(from("ann", "refund"))
		<-g.entered
		w.Say("ann", "/stop")
		has(t, w.Say("ann", "/approve"), "Nothing is waiting")
		has(t, w.chat(from("ann", "well?")), "was never opened")
	})
}

func TestAToolCannotWriteDuringTheNextTurn(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		kept := make(chan *errand.ToolContext, 1)
		cfg.Tools = []errand.Tool{simple("keep", func(_ context.Context, tc *errand.ToolContext) (string, error) {
			kept <- tc
			return "", nil
		})}
		first, second := newGate(), newGate()
		w := start(t, cfg, call("keep", "{}"), first.before(say("one")), second.before(say("two")))
		w.Post(from("ann", "one"))
		w.Post(from("ann", "two"))
		first.open()
		<-second.entered
		is(t, (<-kept).Messenger.Send(t.Context(), "late"), errand.ErrTurnOver)
	})
}

// deaf is a store that applies one commit, and reports it as failed.
type deaf struct {
	errand.Store
	store.Driver
	left atomic.Int64 // commits until that one
}

func (d *deaf) Open(ctx context.Context, logger *slog.Logger) (*store.Database, error) {
	db, err := d.Store.Open(ctx, logger)
	if err == nil {
		d.Driver, db.Driver, db.BatchSize = db.Driver, d, 1
	}
	return db, err
}

func (d *deaf) Commit(batch []*store.Write) error {
	err := d.Driver.Commit(batch)
	if err == nil && d.left.Add(-1) == 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

func TestAWorkersCommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	for n := range int64(12) {
		t.Run(fmt.Sprint(n+1), func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, cfg errand.Config) {
				var done list
				lossy := &deaf{Store: errand.SQLite(t.TempDir())}
				cfg.Store = lossy
				cfg.Tools = []errand.Tool{simple("charge", func(context.Context, *errand.ToolContext) (string, error) {
					done.add("charge")
					return "charged", nil
				})}
				cfg.Hooks.OnRunComplete = func(_ context.Context, _ *errand.HookContext, response string) error {
					done.add(response)
					return nil
				}
				g := newGate()
				w := start(t, cfg, g.before(call("charge", "{}")), call("artifact_create", `{"filename":"a","content":"A"}`), say("one"), say("two"))
				w.Post(from("ann", "first"))
				w.Post(from("ann", "second"))
				lossy.left.Store(n + 1)
				g.open()
				w.Settle()
				equal(t, lossy.left.Load() <= 0, true)
				equal(t, fmt.Sprint(done.all(), w.Messenger.Texts(), len(w.Messenger.Documents())), "[charge one two] [one two] 1")
				lacks(t, w.prompt(), "interrupted")
			})
		})
	}
}

func TestASecondShutdownKeepsItsOwnDeadline(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		entered := make(chan struct{}, 1)
		cfg.Store, cfg.Provider, cfg.Logger = errand.SQLite(t.TempDir()), hang("", entered), silence
		cfg.Messengers = map[string]errand.Messenger{"": discard}
		agent := must(errand.New(cfg))
		ok(t, agent.HandleMessage(t.Context(), from("ann", "hello")))
		<-entered
		go agent.Close()
		synctest.Wait()
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		is(t, agent.Shutdown(ctx), context.DeadlineExceeded)
		equal(t, time.Since(began), time.Second)
		is(t, agent.Close(), context.DeadlineExceeded)
	})
}
