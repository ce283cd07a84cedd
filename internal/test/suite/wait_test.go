package suite

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// signTool waits under its argument doc.
func signTool(expires time.Duration) errand.Tool {
	sign := errand.DefineTool("sign", "", func(_ context.Context, tc *errand.ToolContext, in struct {
		Doc string `json:"doc"`
	}) (string, error) {
		return "", tc.Wait(in.Doc, expires)
	})
	sign.Idempotent = true
	return sign
}

func TestAWaitIsCompletedOnceThroughACrash(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools = []errand.Tool{signTool(time.Hour)}
		w := start(t, cfg, call("sign", `{"doc":"d1"}`), say("I will tell you."), say("It is signed."))
		equal(t, w.Say("ann", "have it signed"), "I will tell you.")
		equal(t, w.Complete("d1", "signed by Bob"), "It is signed.")
		once(t, w.prompt(), "tool: signed by Bob")
		is(t, w.Do(func(a *errand.Agent) error { return a.Complete(t.Context(), "d1", "again") }), errand.ErrWaitOver)
	})
}

func TestAResultThatComesFirstIsKeptForADay(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools = []errand.Tool{signTool(time.Hour)}
		w := start(t, cfg)
		w.Complete("d1", "early")
		w.Complete("d2", "too early")
		is(t, w.Agent().Complete(t.Context(), "d1", "again"), errand.ErrWaitOver)
		w.Advance(23 * time.Hour)
		equal(t, w.use("ann", "sign", `{"doc":"d1"}`), "early")
		w.Advance(time.Hour + time.Second)
		has(t, w.use("ann", "sign", `{"doc":"d2"}`), "comes later")
	})
}

func TestAResultThatRacesItsCallReachesTheModelOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var latest sync.Map
		cfg.Tools = []errand.Tool{signTool(time.Hour)}
		cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			_, doc, _ := strings.Cut(req.Messages[0].Text, "\n")
			latest.Store(doc, errandtest.Transcript(*req))
			if len(req.Messages) == 1 {
				return call("sign", `{"doc":"`+doc+`"}`)(ctx, req)
			}
			return say("ok")(ctx, req)
		})
		w := start(t, cfg)
		var racing sync.WaitGroup
		var won atomic.Int64
		for i := range 30 {
			w.Post(from(fmt.Sprint(i), fmt.Sprint(i)))
			for range 2 {
				racing.Go(func() {
					if err := w.Agent().Complete(t.Context(), fmt.Sprint(i), "signed"); err == nil {
						won.Add(1)
					} else if !errors.Is(err, errand.ErrWaitOver) {
						t.Error(err)
					}
				})
			}
		}
		racing.Wait()
		w.Settle()
		equal(t, won.Load(), 30)
		for _, request := range latest.Range {
			once(t, request.(string), "tool: signed")
		}
	})
}

func TestWaitsAreListedLimitedCancelledAndExpire(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools, cfg.Limits.Waits = []errand.Tool{signTool(30 * 24 * time.Hour)}, 2
		w := start(t, cfg)
		w.use("ann", "sign", `{"doc":"d1"}`)
		has(t, w.use("bob", "sign", `{"doc":"d1"}`), "has that key")
		has(t, w.use("bob", "sign", `{"doc":" "}`), "key must be")
		w.use("ann", "sign", `{"doc":"d2"}`)
		has(t, w.use("ann", "sign", `{"doc":"d3"}`), "Waits (2)")
		waits := w.Agent().Waits()
		equal(t, [2]int{len(must(waits.List(t.Context(), chatOf("ann")))), len(gathered(t, waits.All(t.Context())))}, [2]int{2, 2})

		w.model.Then(say("cancelled"), say("expired"))
		ok(t, waits.Cancel(t.Context(), "d1"))
		is(t, waits.Cancel(t.Context(), "d1"), errand.ErrWaitOver)
		is(t, waits.Cancel(t.Context(), "d9"), errand.ErrNoWait)
		w.Settle()
		has(t, w.lastMessage(), "was cancelled")
		w.Crash()
		time.Sleep(30 * 24 * time.Hour)
		equal(t, w.Advance(0), "expired")
		is(t, w.Agent().Complete(t.Context(), "d2", "late"), errand.ErrWaitOver)
	})
}

func TestALongWaitCompletesOnAnotherNode(t *testing.T) {
	a, b := twoNodes(t, errand.Config{Tools: []errand.Tool{signTool(30 * 24 * time.Hour)}})
	a.model.Then(call("sign", `{"doc":"d1"}`), say("later"), say("signed"))
	a.Say("ann", "have it signed")
	ok(t, a.Agent().Close())
	equal(t, b.Complete("d1", "by Bob"), "signed")
}

func TestStaffTakeOverAndHandBackThroughACrash(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg, say("On Friday."))
		equal(t, w.TakeOver("ann")+w.Say("ann", "my parcel is lost"), "")
		equal(t, w.StaffSay("ann", "I have sent another."), "I have sent another.")
		equal(t, w.Say("ann", "when will it come?"), "")
		equal(t, w.HandBack("ann"), "On Friday.")
		once(t, w.prompt(), "parcel is lost", "From our staff, to the user]\nI have sent another.", "when will it come")
		equal(t, w.Messenger.Replies()[0].Staff, true)
	})
}

func TestATakeoverStopsTheTurnKeepsRemindersAndLapses(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var reasons, tenants list
		cfg.Staff.Tool = true
		cfg.Hooks.OnPersonRequested = func(_ context.Context, _ *errand.HookContext, reason string) error { reasons.add(reason); return nil }
		cfg.Prepare = func(_ context.Context, turn errand.TurnInfo) (errand.Profile, error) {
			tenants.add(turn.UserID + "@" + turn.Meta["tenant"])
			return errand.Profile{}, nil
		}
		entered := make(chan struct{})
		w := start(t, cfg, call("ask_for_person", `{"reason":"angry"}`), hang("", entered))
		staff, group := w.Agent().Staff(), errand.Chat{Platform: "test", GroupID: "g"}
		m := errand.Message{UserID: "ann", GroupID: "g", Text: "a person, please", Meta: map[string]string{"tenant": "acme"}}
		w.Post(m)
		<-entered
		equal(t, gathered(t, staff.Requested(t.Context()))[0].Reason, "angry")
		ok(t, staff.TakeOver(t.Context(), group, "sam"))
		must(w.Agent().Tasks().Schedule(t.Context(), errand.Chat{Platform: "test", UserID: "bob", GroupID: "g"}, errand.TaskSpec{Description: "standup", Delay: time.Minute}))
		equal(t, w.Advance(30*time.Minute), "A scheduled task is due: standup")
		equal(t, reasons.String()+gathered(t, staff.Taken(t.Context()))[0].StaffID+fmt.Sprint(gathered(t, staff.Requested(t.Context()))), "angrysam[]")

		ok(t, staff.Reply(t.Context(), group, "sam", "Hello."))
		m.Platform = "test"
		equal(t, reasonOf(t, errorOf(w.Agent().Ask(t.Context(), m))), errand.ReasonTakenOver)
		w.Settle()
		equal(t, w.Advance(59*time.Minute), "")
		w.model.Then(say("I am back."))
		equal(t, w.Advance(2*time.Minute), "I am back.")
		equal(t, tenants.String(), "ann@acme|ann@acme")
	})
}

func TestALateResultReachesNobodyElse(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools = []errand.Tool{signTool(time.Hour)}
		w := start(t, cfg)
		w.use("ann", "sign", `{"doc":"d1"}`)
		w.Say("ann", "/reset confirm")
		is(t, w.Agent().Complete(t.Context(), "d1", "ann's secret"), errand.ErrWaitOver)
		lacks(t, everything(t, w.Agent()), "ann's secret", "d1\"")

		w.Complete("d2", "early")
		w.use("ann", "sign", `{"doc":"d2"}`)
		has(t, w.use("bob", "sign", `{"doc":"d2"}`), "has that key")
		has(t, w.use("ann", "sign", `{"doc":"d2"}`), "comes later")
	})
}

func TestHandingBackAnswersEachSenderAsThemselves(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var callers list
		cfg.Tools = []errand.Tool{counted("act", &callers), signTool(time.Hour)}
		var questions list
		cfg.Prepare = func(_ context.Context, turn errand.TurnInfo) (errand.Profile, error) {
			questions.add(turn.Text)
			return errand.Profile{}, nil
		}
		w := start(t, cfg, call("sign", `{"doc":"d"}`), say("later"))
		staff, group := w.Agent().Staff(), errand.Chat{Platform: "test", GroupID: "g"}
		is(t, staff.TakeOver(t.Context(), errand.Chat{UserID: "ann"}, "sam"), errand.ErrUnknownPlatform)
		w.SayMessage(inGroup("cy", "g", "have it signed"))
		ok(t, staff.TakeOver(t.Context(), group, "sam"))
		w.Complete("d", "signed")
		w.SayMessage(inGroup("dee", "g", "staff answer this"))
		ok(t, staff.Reply(t.Context(), group, "sam", "Here."))
		w.SayMessage(errand.Message{UserID: "guest", UserName: "Gus", GroupID: "g", Text: "wipe it"})
		w.SayMessage(inGroup("admin", "g", "morning"))
		w.Crash()
		for range 3 {
			w.model.Then(call("act", "{}"), say("ok"))
		}
		ok(t, w.Agent().Staff().HandBack(t.Context(), group))
		w.Settle()
		equal(t, callers.String(), "cy|guest|admin")
		has(t, w.prompt(), `for the member "Gus"`)
		equal(t, questions.String(), "have it signed||wipe it|morning")
	})
}

func TestOnlyErasureAndStaffEndATakeover(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg, say("I am back."))
		w.TakeOver("ann")
		w.Say("ann", "an old complaint")
		has(t, w.Say("ann", "/reset confirm"), "erased")
		equal(t, w.Say("ann", "anybody there?"), "")
		equal(t, w.HandBack("ann"), "I am back.")
		lacks(t, w.prompt(), "an old complaint")

		w.TakeOver("ann")
		ok(t, w.Agent().Erase(t.Context(), errand.Chat{UserID: "ann"}))
		equal(t, count(t, w.Agent(), "approvals"), 0)
		w.chat(from("ann", "hello"))
	})
}
