package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// fussy refuses, in one of a provider's ways, any request that holds POISON. It
// fetches a poisoned page, or makes a poisoned call, memory or answer, when told to.
func fussy(way int) errandtest.Answer {
	return func(ctx context.Context, req *model.Request) (*model.Response, error) {
		if strings.Contains(errandtest.Transcript(*req), "POISON") {
			return []errandtest.Answer{
				fail(model.Invalid), fail(model.Overflow),
				filtered,
				errandtest.Respond(model.Response{Stop: model.StopRefusal, Message: model.Message{Text: "I will not."}}),
				say(""),
				func(context.Context, *model.Request) (*model.Response, error) { return nil, errors.New("a guardrail") },
				func(context.Context, *model.Request) (*model.Response, error) {
					return nil, &model.Error{Class: model.BadKey, Status: 403, Setup: true}
				},
				say(`<tool_call>{"name":"memory_get","arguments":{}}</tool_call>`),
			}[way](ctx, req)
		}
		switch _, said, _ := strings.Cut(req.Messages[len(req.Messages)-1].Text, "\n"); said {
		case "fetch":
			return call("fetch", "{}")(ctx, req)
		case "call":
			return call("memory_get", `{"key":"POISON"}`)(ctx, req)
		case "remember":
			return call("memory_set", `{"key":"k","value":"POISON"}`)(ctx, req)
		case "answer":
			return say("POISON")(ctx, req)
		}
		return say("fine")(ctx, req)
	}
}

var filtered = errandtest.Respond(model.Response{Stop: model.StopFiltered})

var fetchPoison = simple("fetch", func(context.Context, *errand.ToolContext) (string, error) { return "a POISON page", nil })

func TestWhateverTheModelRefusesTheNextCleanMessageIsAnswered(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, cfg errand.Config) {
				d := &dice{rng: rand.New(rand.NewPCG(seed, 1))}
				cfg.Provider, cfg.Logger, cfg.Tools = fussy(int(seed%4)), silence, []errand.Tool{fetchPoison}
				cfg.Compression = errand.Compression{Enabled: seed >= 8, MaxTokens: 300, PreserveRecentMessages: 2}
				w := start(t, cfg)
				for range 25 {
					m := from("ann", pick(d, "hi", "hi", "POISON", "fetch", "call", "file", pick(d, "hi", "remember", "answer")))
					if m.Text == "file" {
						m.Attachments = []errand.Attachment{{Name: "a.txt", Data: []byte("POISON")}}
					}
					if reply := w.SayMessage(m); m.Text == "hi" {
						equal(t, reply, "fine")
					}
					if pick(d, false, false, true) {
						w.Crash()
					}
				}
			})
		})
	}
}

func TestACureIsRecordedOnlyIfItWorks(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Logger = silence
		refuse := fail(model.Invalid)
		w := start(t, cfg, say("an answer"), refuse, refuse, refuse, refuse, refuse, refuse)
		for _, text := range []string{"answered", "first", "second"} {
			w.Say("ann", text)
		}
		has(t, w.prompt(), "second")
		lacks(t, w.prompt(), "first", "an answer")
		has(t, w.chat(from("ann", "third")), "answered", "an answer", "first", "second")

		w.model.Then(refuse, refuse, refuse, say("cured"))
		w.Say("ann", "fourth")
		equal(t, w.Say("ann", "fifth"), "cured")
		w.Crash()
		has(t, w.chat(from("ann", "sixth")), "first", "fifth")
		lacks(t, w.prompt(), "fourth")
	})
}

func TestAnAnswerThatIsLaterRefusedCostsNoTurnAndNothingElse(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg, say("an old answer"), say("POISON"), fussy(0), fussy(0))
		w.Say("ann", "first")
		w.Say("ann", "second")
		equal(t, w.Say("ann", "third"), "fine")
		w.Crash()
		has(t, w.chat(from("ann", "fourth")), "first", "an old answer", "second", "third")
		lacks(t, w.prompt(), "POISON")
	})
}

func TestOneRefusedFileLeavesItsNeighbours(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var seen list
		cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			var names []string
			for _, a := range req.Messages[0].Attachments {
				names = append(names, a.Name)
			}
			if slices.Contains(names, "bad") {
				return fail(model.Invalid)(ctx, req)
			}
			seen.add(strings.Join(names, ","))
			return say("fine")(ctx, req)
		})
		w := start(t, cfg)
		w.SayMessage(errand.Message{UserID: "ann", Attachments: []errand.Attachment{picture("a"), picture("bad"), picture("c")}})
		w.Crash()
		w.Say("ann", "and?")
		equal(t, seen.String(), "a,c|a,c")
	})
}

func TestADamagedLogIsToldAndCanBeLeftBehind(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Logger = silence
		w := start(t, cfg)
		w.chat(from("ann", "hi"))
		execSQL(t, w.Agent(), `UPDATE errand.log SET entry = $1 WHERE seq = 1`, []byte("{"))
		w.Crash()
		has(t, w.Say("ann", "hi"), "went wrong")
		w.Say("ann", "/new")
		w.chat(from("ann", "hi"))
	})
}

func TestWhatALaterReleaseWroteIsLeftToAnotherNode(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Logger = silence
		w := start(t, cfg)
		w.chat(from("ann", "hi"))
		execSQL(t, w.Agent(), `UPDATE errand.log SET entry = $1 WHERE seq = 2`, []byte(`{"kind":"telepathy"}`))
		w.Crash()
		w.Post(from("ann", "waits"))
		time.Sleep(10 * time.Minute)
		equal(t, len(w.Messenger.Replies()), 1)
		w.model.Then(say("at last"))
		execSQL(t, w.Agent(), `UPDATE errand.log SET entry = $1 WHERE seq = 2`, []byte(`{"kind":"attempt"}`))
		equal(t, w.Advance(time.Minute), "at last")
	})
}

func TestAFailureThatNamesNoContentIsCuredToo(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		for way := 4; way < 8; way++ {
			cfg.Provider, cfg.Logger = fussy(way), silence
			w := start(t, cfg)
			has(t, w.Say("ann", "POISON"), "Sorry")
			equal(t, w.Say("ann", "hi"), "fine")
			w.Say("ann", "answer")
			has(t, w.Say("ann", "hi"), "Sorry")
			equal(t, w.Say("ann", "hi"), "fine")
		}
	})
}

func TestCodeThatIgnoresItsContextWedgesNothing(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		never := make(chan struct{})
		defer close(never)
		cfg.Logger = silence
		cfg.Tools = []errand.Tool{refundTool(new(list), errand.Approval{
			When: func(json.RawMessage) bool { <-never; return false }, Describe: func(json.RawMessage) string { <-never; return "" },
		})}
		w := start(t, cfg, func(context.Context, *model.Request) (*model.Response, error) { <-never; return nil, io.EOF }, call("refund", `{"cents":1}`))
		w.Post(from("ann", "refund it"))
		has(t, w.Advance(30*time.Minute), "needs your approval")
	})
}
