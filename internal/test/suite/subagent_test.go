package suite

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

func researcher(provider model.Provider) errand.Subagent {
	return errand.Subagent{Name: "research", Profile: errand.Profile{SystemPrompt: "You research.", Provider: provider}}
}

func TestASubagentSeesOnlyItsTaskAndResumesAfterACrash(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, cfg errand.Config) {
		var paid list
		child := errandtest.Script(call("pay", "{}"), say("Tea is a leaf."))
		cfg.Tools, cfg.Subagents, cfg.Limits.Turns = []errand.Tool{counted("pay", &paid)}, []errand.Subagent{researcher(child)}, 1
		w := start(t, cfg, call("memory_set", `{"key":"word","value":"zebra"}`), call("research", `{"task":"about tea"}`), say("A leaf."))
		equal(t, w.Say("ann", "my word is zebra"), "A leaf.")
		equal(t, w.lastMessage(), "Tea is a leaf.")
		lacks(t, errandtest.Transcript(child.Last()), "zebra")
		has(t, "|ann|", "|"+paid.String())
	})
}

func TestSubagentsRunSideBySideOnTheParentsAccountAndRights(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		var offered list
		var both sync.WaitGroup
		both.Add(2)
		var total atomic.Int64
		cfg.Tools, cfg.Limits.SubagentDepth = []errand.Tool{counted("pay", new(list)), counted("look", new(list))}, 1
		cfg.Prepare = func(context.Context, errand.TurnInfo) (errand.Profile, error) {
			return errand.Profile{Tools: []string{"research", "look"}, Account: "acme"}, nil
		}
		cfg.Subagents = []errand.Subagent{researcher(errandtest.Answer(func(_ context.Context, req *model.Request) (*model.Response, error) {
			offered.add(toolNames(*req) + " " + req.Meta["tenant"])
			both.Done()
			both.Wait()
			return &model.Response{Message: model.Message{Text: "found"}, Usage: model.Usage{Input: 10}}, nil
		}))}
		cfg.Subagents[0].Profile.Tools = []string{"pay", "look", "research"}
		cfg.Hooks.OnRunComplete = func(_ context.Context, hc *errand.HookContext, _ string) error {
			total.Add(int64(hc.Usage.Input))
			return nil
		}
		w := start(t, cfg, calls(model.Call{Name: "research", Arguments: `{"task":"a"}`}, model.Call{Name: "research", Arguments: `{"task":"b"}`}), say("done"))
		equal(t, w.SayMessage(errand.Message{UserID: "ann", Text: "go", Meta: map[string]string{"tenant": "acme"}}), "done")
		equal(t, offered.String(), "look acme|look acme")
		equal(t, [2]int{int(total.Load()), gathered(t, w.Agent().AccountUsage(t.Context(), "acme", time.Time{}))[0].Input}, [2]int{20, 20})
	})
}

func TestABackgroundSubagentReportsInALaterTurn(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, cfg errand.Config) {
		cfg.Subagents = []errand.Subagent{researcher(say("Tea is a leaf."))}
		cfg.Subagents[0].Background = true
		w := start(t, cfg, call("research", `{"task":"tea"}`), say("On it."), say("A leaf."))
		equal(t, w.Say("ann", "study tea"), "On it.\nA leaf.")
		once(t, w.prompt(), "tool: Tea is a leaf.")
	})
}

// reacting answers by what a request holds, so that it does not matter how often it is asked.
func reacting(rules func(all, last string) errandtest.Answer) errandtest.Answer {
	return func(ctx context.Context, req *model.Request) (*model.Response, error) {
		return rules(errandtest.Transcript(*req), req.Messages[len(req.Messages)-1].Text)(ctx, req)
	}
}

func TestASubagentNeedsAnApprovalWhileItsParentIsSteered(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, cfg errand.Config) {
		var refunds, requests list
		g := newGate()
		cfg.Inbox.Steer, cfg.Tools = true, []errand.Tool{refundTool(&refunds, errand.Approval{})}
		cfg.Subagents = []errand.Subagent{researcher(reacting(func(all, _ string) errandtest.Answer {
			if strings.Contains(all, "was approved") {
				return say("the report")
			}
			return g.before(call("refund", `{"cents":5}`))
		}))}
		cfg.Provider = reacting(func(all, last string) errandtest.Answer {
			requests.add(all)
			switch {
			case last == "the report":
				return say("Done.")
			case !strings.Contains(all, "call: research"):
				return call("research", `{"task":"refund it"}`)
			}
			return say("Noted.")
		})
		w := start(t, cfg)
		w.Post(from("ann", "<refund>"))
		w.Wait("the sub-agent", func() bool { return len(g.entered) > 0 })
		w.Post(from("ann", "<quickly>"))
		g.open()
		w.Settle()
		once(t, fmt.Sprint(w.Messenger.Texts()), "needs your approval", "Noted.")
		equal(t, w.Say("ann", "/approve"), "Done.")
		once(t, requests.all()[len(requests.all())-1], "<refund>", "<quickly>", "tool: the report")
		has(t, "|ann 5|", "|"+refunds.String())
	})
}

func TestAnApprovalTwoLevelsDownReachesAskAndItsReportComesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools = []errand.Tool{refundTool(new(list), errand.Approval{})}
		child := errandtest.Script(call("research", `{"task":"deeper"}`), call("refund", `{"cents":5}`), say("inner report"), say("outer report"))
		cfg.Subagents = []errand.Subagent{researcher(child)}
		w := start(t, cfg, call("research", `{"task":"deep"}`), say("Done."))
		has(t, must(w.Agent().Ask(t.Context(), errand.Message{Platform: "test", UserID: "ann", Text: "go"})), "needs your approval")
		lacks(t, toolNames(child.Last()), "research")
		equal(t, w.Approve(), "Done.")
		equal(t, w.lastMessage(), "outer report")
	})
}

func TestStopResetAndErasureReachEverySubagent(t *testing.T) {
	for name, end := range map[string]func(*world) error{
		"stop":     func(w *world) error { w.Say("ann", "/stop"); return nil },
		"reset":    func(w *world) error { w.Say("ann", "/reset confirm"); return nil },
		"takeover": func(w *world) error { w.TakeOver("ann"); return nil },
		"erase":    func(w *world) error { return w.Agent().Erase(w.t.Context(), chatOf("ann")) },
		"delete":   func(w *world) error { return w.Agent().Conversations().Delete(w.t.Context(), chatOf("ann")) },
	} {
		for _, background := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", background), func(t *testing.T) {
				onBoth(t, func(t *testing.T, cfg errand.Config) {
					entered := make(chan struct{})
					cfg.Subagents = []errand.Subagent{researcher(errandtest.Script(call("research", `{"task":"deeper"}`), hang("", entered))), {Name: "study", Background: true}}
					cfg.Subagents[1].Profile = cfg.Subagents[0].Profile
					w := start(t, cfg, call(map[bool]string{false: "research", true: "study"}[background], `{"task":"deep"}`), say("On it."))
					w.Post(from("ann", "go"))
					<-entered
					w.Wait("the parent", func() bool { return !background || len(w.Messenger.Replies()) > 0 })
					asked := len(w.model.Requests())
					ok(t, end(w))
					w.Settle()
					equal(t, [2]int{len(w.model.Requests()), len(must(w.Agent().Waits().List(t.Context(), chatOf("ann"))))}, [2]int{asked, 0})
					if background && name == "stop" {
						has(t, w.chat(from("ann", "and?")), "study was stopped")
					}
				})
			})
		}
	}
}

func TestAFailedSubagentIsAnErrorForItsParent(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Tools, cfg.Logger = []errand.Tool{counted("pay", new(list))}, silence
		cfg.Subagents = []errand.Subagent{researcher(errandtest.Script(call("pay", "{}"), fail(model.BadKey)))}
		has(t, start(t, cfg).use("ann", "research", `{"task":"pay"}`), "Error: the sub-agent did not finish", "went through: `pay`")
	})
}

func TestNoMessageIsDroppedOrShownTwiceWhateverIsMixed(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, cfg errand.Config) {
				d := &dice{rng: rand.New(rand.NewPCG(seed, 2))}
				var calm atomic.Bool
				var last atomic.Value
				var payments sync.Map
				cfg.Inbox = errand.Inbox{Steer: seed&1 == 0, Gather: time.Duration(seed&2) * 200 * time.Millisecond}
				cfg.Streaming.Enabled, cfg.Limits.Turns, cfg.Logger, cfg.MaxSteps = seed&4 == 0, 1+int(seed&8), silence, 4
				cfg.Subagents = []errand.Subagent{{Name: "research"}, {Name: "study", Background: true}}
				cfg.Tools = []errand.Tool{signTool(5 * time.Second), refundTool(new(list), errand.Approval{Expires: 5 * time.Second}),
					simple("pay", func(ctx context.Context, tc *errand.ToolContext) (string, error) {
						if _, twice := payments.LoadOrStore(tc.IdempotencyKey, true); twice {
							t.Error("a call ran twice")
						}
						return "paid", d.dawdle(ctx)
					})}
				cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
					if err := d.dawdle(ctx); err != nil || calm.Load() {
						last.Store(errandtest.Transcript(*req))
						return &model.Response{Message: model.Message{Text: "calm"}}, err
					}
					some := func() model.Call {
						return pick(d, model.Call{Name: "pay"}, model.Call{Name: "refund", Arguments: `{"cents":1}`}, model.Call{Name: "sign", Arguments: `{"doc":"` + pick(d, "a", "b") + `"}`},
							model.Call{Name: pick(d, "research", "study"), Arguments: `{"task":"t"}`})
					}
					return pick(d, say(opening), say("fine"), say("fine"), calls(some()), calls(some(), some()), fail(model.Unavailable))(ctx, req)
				})
				w := start(t, cfg)
				var sent []string
				for i := range 50 {
					staff, ctx := w.Agent().Staff(), t.Context()
					switch text := fmt.Sprintf("<%d>", i); pick(d, "say", "say", "say", "say", "say", "command", "command", "complete", "staff") {
					case "say":
						sent = append(sent, text)
						w.Post(errand.Message{UserID: "ann", Text: text, More: pick(d, false, false, true)})
					case "command":
						w.Post(from("ann", pick(d, "/stop", "/approve", "/approve", "/deny")))
					case "complete":
						_ = w.Agent().Complete(ctx, pick(d, "a", "b"), "signed") // it may be over
					case "staff":
						ok(t, pick(d, func() error { return staff.TakeOver(ctx, chatOf("ann"), "sam") }, func() error { return staff.Reply(ctx, chatOf("ann"), "sam", "hi") },
							func() error { return staff.HandBack(ctx, chatOf("ann")) }, func() error { return staff.HandBack(ctx, chatOf("ann")) })())
					}
					time.Sleep(pick(d, 0, time.Millisecond, 500*time.Millisecond, 2*time.Second))
					if pick(d, false, false, false, true) {
						w.Crash()
					}
				}
				calm.Store(true)
				w.Advance(2 * time.Hour)
				equal(t, w.Say("ann", "all well?"), "calm")
				equal(t, fmt.Sprint(regexp.MustCompile(`<\d+>`).FindAllString(last.Load().(string), -1)), fmt.Sprint(sent))
				equal(t, len(must(w.Agent().Waits().List(t.Context(), chatOf("ann")))), 0)
			})
		})
	}
}

func TestASubagentsApprovedCallNeedsTheRightsOfToday(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var refunds list
		var profile errand.Profile
		cfg.Prepare = func(context.Context, errand.TurnInfo) (errand.Profile, error) { return profile, nil }
		cfg.Tools = []errand.Tool{refundTool(&refunds, errand.Approval{})}
		cfg.Subagents = []errand.Subagent{researcher(errandtest.Script(call("refund", `{"cents":5}`), say("I could not.")))}
		w := start(t, cfg, call("research", `{"task":"refund it"}`), say("Sorry."))
		w.Say("ann", "go")
		profile.ExcludeTools = []string{"refund"}
		equal(t, w.Approve()+refunds.String(), "Sorry.")
	})
}

func TestAMembersStopSparesTheBackgroundWorkOfOthers(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		g := newGate()
		cfg.Subagents = []errand.Subagent{researcher(g.before(say("found"))), {Name: "study", Background: true}}
		cfg.Subagents[1].Profile.Provider = reacting(func(_, last string) errandtest.Answer {
			if last == "found" {
				return say("the report")
			}
			return call("research", `{"task":"deeper"}`)
		})
		study := call("study", `{"task":"deep"}`)
		w := start(t, cfg, study, say("On it."), study, say("On it."), call("research", `{"task":"now"}`), say("For ann."))
		replied := func(n int) { w.Wait("a reply", func() bool { return len(w.Messenger.Replies()) >= n }) }
		for _, member := range []string{"ann", "bob", "cy"} {
			w.Post(inGroup(member, "g", "go"))
			<-g.entered
		}
		replied(2)
		w.Post(inGroup("bob", "g", "/stop")) // ends his own, and cy's running turn with the one that it waits for
		w.Wait("the stop", func() bool { return !must(w.Agent().Busy(t.Context(), errand.Chat{Platform: "test", GroupID: "g"})) })
		w.Post(inGroup("bob", "g", "/stop"))
		replied(4)
		var owners list
		for _, left := range must(w.Agent().Waits().List(t.Context(), errand.Chat{Platform: "test", GroupID: "g"})) {
			owners.add(left.Chat.UserID)
		}
		equal(t, owners.String(), "ann|ann")
		g.open()
		w.Settle()
		equal(t, strings.Join(w.Messenger.Texts()[2:], "|"), "Stopped.|Nothing is running.|For ann.")
	})
}
