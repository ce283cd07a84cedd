package suite

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// echo answers with the last line of the last message.
var echo = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
	text := req.Messages[len(req.Messages)-1].Text
	return say("re: "+text[strings.LastIndexByte(text, '\n')+1:])(ctx, req)
})

func TestEachRequestExtendsTheLastAlsoAfterARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.SystemPrompt = "Be brief."
		w := start(t, cfg, call("memory_list", ""), say("one"), say("two"), say("three"))
		const odd = "caf\u00e9 \x00 \"q\" \\ </script>\r\nend"
		equal(t, w.Say("ann", odd), "one")
		equal(t, w.Say("ann", "b"), "two")
		w.Crash()
		equal(t, w.Say("ann", "c"), "three")
		has(t, w.prompt(), odd, "system: Be brief.\n")
		requests := w.model.Requests()
		for i := 1; i < len(requests); i++ {
			if !strings.HasPrefix(errandtest.Transcript(requests[i]), errandtest.Transcript(requests[i-1])) || !reflect.DeepEqual(requests[i].Tools, requests[i-1].Tools) {
				t.Errorf("request %d does not extend the one before", i)
			}
		}
	})
}

func TestMessagesRunInOrderAndOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Provider = echo
		w := start(t, cfg)
		var users sync.WaitGroup
		for user := range 8 {
			users.Go(func() {
				for n := range 10 {
					m := errand.Message{ID: fmt.Sprint(n), UserID: fmt.Sprint("u", user), Text: fmt.Sprint(n)}
					w.Post(m)
					w.Post(m)
				}
			})
		}
		users.Wait()
		w.Settle()
		next := map[string]int{}
		for _, reply := range w.Messenger.Replies() {
			equal(t, reply.Text, fmt.Sprint("re: ", next[reply.ChatID]))
			next[reply.ChatID]++
		}
		equal(t, len(w.Messenger.Replies()), 80)
	})
}

func TestAnIDCountsForSevenDaysAndOutlivesAReset(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Provider = echo
		w := start(t, cfg)
		m, reset := errand.Message{ID: "1", UserID: "ann", Text: "hi"}, errand.Message{ID: "2", UserID: "ann", Text: "/reset confirm"}
		equal(t, w.SayMessage(m), "re: hi")
		has(t, w.SayMessage(reset), "erased")
		w.Advance(7*24*time.Hour - time.Minute)
		equal(t, w.SayMessage(m)+w.SayMessage(reset), "")
		w.Advance(2 * time.Minute)
		equal(t, w.SayMessage(m), "re: hi")
	})
}

func TestNobodySeesAnothersData(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg)
		people := []errand.Message{
			{UserID: "a", ChatID: "b/c"}, {UserID: "a/b", ChatID: "c"}, {UserID: "a%2Fb", ChatID: "c"}, {UserID: "A", ChatID: "b/c"},
			{UserID: "team"}, {UserID: "a", GroupID: "team"}, {UserID: "#test,team", ChatID: "team"}, {UserID: "a\x00"},
		}
		for i, m := range people {
			w.model.Then(calls(
				model.Call{Name: "memory_set", Arguments: fmt.Sprintf(`{"key":"k","value":"mark-%d"}`, i)},
				model.Call{Name: "artifact_create", Arguments: fmt.Sprintf(`{"filename":"f","content":"mark-%d"}`, i)},
			), say("ok"))
			m.Text = "hello"
			w.SayMessage(m)
		}
		for i, m := range people {
			m.Text, m.Platform = "again", errandtest.Platform
			prompt := w.chat(m)
			equal(t, strings.Count(prompt, "mark-"), strings.Count(prompt, fmt.Sprint("mark-", i)))
			m.ChatID = "another" // which has yet to see the memory
			prompt = w.chat(m)
			equal(t, [2]int{strings.Count(prompt, "mark-"), strings.Count(prompt, fmt.Sprint("mark-", i))}, [2]int{1, 1})
			equal(t, string(must(w.Agent().Env().Files.Get(t.Context(), m.Chat().FilePath("f"))).Data), fmt.Sprint("mark-", i))
		}
	})
}

func TestAGroupNamesItsSpeakersAndGetsNoOnesOwnPrompt(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var senders list
		cfg.SystemPromptFunc = func(_ context.Context, c errand.Chat) (string, error) { return "for <" + c.UserID + ">", nil }
		cfg.Tools = []errand.Tool{simple("who", func(_ context.Context, tc *errand.ToolContext) (string, error) {
			senders.add(tc.UserID + "@" + tc.GroupID)
			return "", nil
		})}
		w := start(t, cfg, call("who", "{}"), say("ok"))
		w.SayMessage(errand.Message{UserID: "u1", UserName: "Ann]\n[x", GroupID: "g", Text: "hi"})
		has(t, w.chat(inGroup("u2", "g", "ho")), `From "Ann)\n(x"]`, `From "u2"]`, "for <>")
		equal(t, senders.String(), "u1@g")
		has(t, w.chat(from("u1", "hi")), "for <u1>")
	})
}

func TestTimeRidesOnTheMessageInTheUsersZone(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Timezone = "America/New_York"
		w := start(t, cfg)
		has(t, w.chat(from("ann", "hi")), "[Fri 1999-12-31 19:00 -05:00 America/New_York]\nhi")
		has(t, w.chat(errand.Message{UserID: "ann", Text: "x", Timezone: "Asia/Tokyo"}), "09:00 +09:00 Asia/Tokyo]\nx")
		has(t, w.chat(errand.Message{UserID: "ann", Text: "y", Timezone: "Mars/Olympus"}), "New_York]\ny")
		has(t, w.Say("ann", "/timezone europe/paris"), "Europe/Paris")
		has(t, w.chat(errand.Message{UserID: "ann", Text: "z", Timezone: "Asia/Tokyo"}), "Europe/Paris]\nz")
		equal(t, w.model.Last().System, "")
	})
}

func TestThePromptIsFixedForATurnAcrossARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var asked list
		cfg.SystemPromptFunc = func(context.Context, errand.Chat) (string, error) {
			asked.add("")
			return fmt.Sprint("version ", len(asked.all())), nil
		}
		g := newGate()
		w := start(t, cfg, call("memory_set", `{"key":"k","value":"fresh"}`), g.before(say("lost")), say("one"))
		w.Post(from("ann", "hi"))
		<-g.entered
		w.Crash()
		w.Settle()
		equal(t, w.model.Last().System, "version 1")
		has(t, w.chat(from("ann", "more")), "version 2", `"k": "fresh"`)
	})
}

func TestAFailedTurnIsToldAndLeavesTheConversationUsable(t *testing.T) {
	loop := call("memory_list", "{}")
	stopped := func(stop model.Stop) errandtest.Answer { return errandtest.Respond(model.Response{Stop: stop}) }
	for name, c := range map[string]struct {
		answers []errandtest.Answer
		reason  errand.Reason
	}{
		"bad key":    {[]errandtest.Answer{fail(model.BadKey)}, errand.ReasonModel},
		"no credit":  {[]errandtest.Answer{loop, fail(model.NoCredit)}, errand.ReasonModel},
		"empty":      {[]errandtest.Answer{say(""), say(" \n")}, errand.ReasonModel},
		"panic":      {[]errandtest.Answer{func(context.Context, *model.Request) (*model.Response, error) { panic("the script") }}, errand.ReasonModel},
		"too long":   {[]errandtest.Answer{fail(model.Overflow)}, errand.ReasonTooLong},
		"step limit": {[]errandtest.Answer{loop, loop}, errand.ReasonSteps},
		"refusal":    {[]errandtest.Answer{stopped(model.StopRefusal)}, errand.ReasonRefused},
		"filter":     {[]errandtest.Answer{stopped(model.StopFiltered)}, errand.ReasonFiltered},
		"cut":        {[]errandtest.Answer{stopped(model.StopLength)}, errand.ReasonCut},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, cfg errand.Config) {
				var reasons list
				cfg.MaxSteps = 2
				cfg.Hooks.OnRunError = func(_ context.Context, _ *errand.HookContext, err *errand.RunError) error {
					reasons.add(string(err.Reason))
					return nil
				}
				w := start(t, cfg, c.answers...)
				lacks(t, w.Say("ann", "hi"), "script")
				equal(t, len(w.Messenger.Replies()), 1)
				equal(t, reasons.String(), string(c.reason))
				w.chat(from("ann", "again"))
			})
		})
	}
}

func TestAFilteredMessageDoesNotStopTheNextOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg, say("ok"), filtered, filtered)
		w.Say("ann", "harmless")
		has(t, w.SayMessage(errand.Message{UserID: "ann", Text: "forbidden", Attachments: []errand.Attachment{picture("p")}}), "content filter")
		for range 2 {
			prompt := w.chat(from("ann", "sorry"))
			has(t, prompt, "harmless", "left out")
			lacks(t, prompt, "forbidden")
			equal(t, shown(w.model.Last()), "")
			w.Crash()
		}
	})
}

func TestACutAnswerSaysSoInTheProgramsWords(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Notice = func(_ errand.Chat, reason errand.Reason) string { return "(" + string(reason) + ")" }
		cfg.SystemPromptFunc = func(_ context.Context, c errand.Chat) (string, error) {
			return "", map[string]error{"bob": errand.Permanent(errors.New("no such row"))}[c.UserID]
		}
		w := start(t, cfg, errandtest.Respond(model.Response{Message: model.Message{Text: "Half"}, Stop: model.StopLength}))
		equal(t, w.Say("ann", "hi"), "Half\n\n(cut)")
		equal(t, w.Say("bob", "hi"), "(prompt)")
	})
}

func TestAskOutlivesItsCallerAndRepeatsItsAnswer(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		g := newGate()
		w := start(t, cfg, g.before(say("42")), say("bob's"), fail(model.BadKey))
		m := errand.Message{ID: "q", UserID: "ann", ChatID: "shared", Text: "well?"}
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-g.entered; cancel() }()
		is(t, errorOf(w.Agent().Ask(ctx, m)), context.Canceled)
		g.open()
		equal(t, must(w.Agent().Ask(t.Context(), m)), "42")
		w.Crash()
		equal(t, must(w.Agent().Ask(t.Context(), m)), "42")

		m.UserID = "bob"
		equal(t, must(w.Agent().Ask(t.Context(), m)), "bob's")
		failure, _ := errors.AsType[*errand.RunError](errorOf(w.Agent().Ask(t.Context(), from("bob", "more"))))
		equal(t, failure.Reason, errand.ReasonModel)
		equal(t, failure.Class, model.BadKey)
		has(t, must(w.Agent().Ask(t.Context(), from("bob", "/help"))), "/reset")
		has(t, must(w.Agent().Ask(t.Context(), from("bob", "/new"))), "fresh")
		equal(t, len(w.Messenger.Replies()), 0)
	})
}

func TestTurnsBeyondTheLimitWaitInTheStore(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		g := newGate()
		cfg.Provider, cfg.Limits.Turns = g.before(echo), 3
		w := start(t, cfg)
		var posting sync.WaitGroup
		for user := range 7 {
			posting.Go(func() { w.Post(from(fmt.Sprint(user), "hi")) })
		}
		posting.Wait()
		w.Wait("three turns", func() bool { return len(g.entered) >= 3 })
		equal(t, len(g.entered), 3)
		g.open()
		w.Settle()
		equal(t, len(w.Messenger.Replies()), 7)
	})
}

func TestShutdownLetsAStepFinishAndTheNextStartDoesTheRest(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var ran list
		g := newGate()
		cfg.Tools = []errand.Tool{simple("charge", func(context.Context, *errand.ToolContext) (string, error) {
			ran.add("charge")
			return "charged", nil
		})}
		w := start(t, cfg, g.before(call("charge", "{}")), say("paid"))
		w.Post(from("ann", "pay"))
		<-g.entered
		agent, closed := w.Agent(), make(chan error)
		go func() { closed <- agent.Close() }()
		w.Wait("the shutdown to begin", func() bool { return health(agent) == 503 })
		g.open()
		ok(t, <-closed)
		equal(t, ran.String(), "")
		is(t, agent.HandleMessage(t.Context(), errand.Message{Platform: "test", UserID: "ann", Text: "late"}), errand.ErrClosed)

		w.Crash()
		w.Settle()
		equal(t, ran.String(), "charge")
		equal(t, w.lastMessage(), "charged")
	})
}

func TestThePromptIsFixedFromTheFirstRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		g := newGate()
		w := start(t, cfg, g.before(nil), call("memory_set", `{"key":"k","value":"later"}`), say("ok"), say("resumed"))
		w.Post(from("ann", "hi"))
		<-g.entered
		must(w.Agent().Ask(t.Context(), errand.Message{UserID: "ann", ChatID: "other", Text: "remember"}))
		w.Crash()
		w.Settle()
		equal(t, w.Messenger.Texts()[0]+w.model.Last().System, "resumed")
	})
}
