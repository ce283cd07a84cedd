//go:build unix

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// withReplies gives cfg the platform "app", and returns the replies that are sent on it.
func withReplies(cfg *errand.Config) <-chan errand.Reply {
	replies := make(chan errand.Reply, 1000)
	cfg.Messengers = map[string]errand.Messenger{"app": errand.MessengerFunc(func(_ context.Context, reply errand.Reply) error {
		replies <- reply
		return nil
	})}
	return replies
}

// openWaits leaves n calls of a tool open in cfg's store, 100 for each user.
func openWaits(b *testing.B, cfg errand.Config, tool string, n int) {
	calls := make([]model.Call, 100)
	for i := range calls {
		calls[i] = model.Call{Name: tool, Arguments: fmt.Sprintf(`{"n":%d}`, i)}
	}
	answer := cfg.Provider
	cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
		if len(req.Messages) == 1 {
			return errandtest.Calls(calls...)(ctx, req)
		}
		return answer.Generate(ctx, req)
	})
	agent := must(errand.New(cfg))
	crowd(32, n/len(calls), func(i int) { must(agent.Ask(b.Context(), errand.Message{UserID: fmt.Sprint(i), Text: "Do them all."})) })
	check(agent.Close())
}

// signing is a tool that waits under the key which it gets from key.
func signing(key func(*errand.ToolContext) string) []errand.Tool {
	return []errand.Tool{errand.DefineTool("sign", "", func(_ context.Context, tc *errand.ToolContext, _ map[string]int) (string, error) {
		return "", tc.Wait(key(tc), 30*24*time.Hour)
	})}
}

func callKey(tc *errand.ToolContext) string { return tc.IdempotencyKey }

// The turn that opens a wait, and the one that its result starts. The size is the number of other open waits.
func BenchmarkWaitAndComplete(b *testing.B) {
	sizes(b, 1000, func(b *testing.B, cfg errand.Config, size int) {
		cfg.Tools = signing(callKey)
		openWaits(b, cfg, "sign", size)
		replies := withReplies(&cfg)
		cfg.Provider, cfg.Tools = callingFirst("sign", "{}"), signing(func(tc *errand.ToolContext) string { return tc.UserID })
		agent := open(b, cfg)
		loop(b, func() {
			user := rand.Text()
			must(agent.Ask(b.Context(), errand.Message{Platform: "app", UserID: user, Text: "Have it signed."}))
			check(agent.Complete(b.Context(), user, "signed"))
			<-replies
		})
	})
}

// An agent that has only open waits, of which there are size. Run it with -benchtime 1x.
func BenchmarkIdleWithWaits(b *testing.B) {
	sizes(b, 10_000, func(b *testing.B, cfg errand.Config, size int) {
		cfg.Tools = signing(callKey)
		openWaits(b, cfg, "sign", size)
		open(b, cfg)
		time.Sleep(6 * time.Second) // until the index has caught up with the turns that opened them
		heap, began := heapMB(), cpuTime()
		loop(b, func() { time.Sleep(4 * time.Second) })
		b.ReportMetric(100*float64(cpuTime()-began)/float64(b.Elapsed()), "%CPU")
		b.ReportMetric(heap, "heap-MB")
	})
}

// The turn that asks for approval, and the one that runs the call. The size is the number of other open requests.
func BenchmarkApproval(b *testing.B) {
	sizes(b, 1000, func(b *testing.B, cfg errand.Config, size int) {
		refund := errand.DefineTool("refund", "", func(context.Context, *errand.ToolContext, map[string]int) (string, error) { return "refunded", nil })
		refund.Approval = &errand.Approval{}
		cfg.Tools = []errand.Tool{refund}
		openWaits(b, cfg, "refund", size)
		replies := withReplies(&cfg)
		cfg.Provider = callingFirst("refund", `{"cents":500}`)
		agent := open(b, cfg)
		loop(b, func() {
			m := errand.Message{Platform: "app", UserID: rand.Text(), Text: "Refund me."}
			check(agent.HandleMessage(b.Context(), m))
			check(agent.Approvals().Approve(b.Context(), (<-replies).Approval, errand.Decider{UserID: m.UserID}))
			<-replies
		})
	})
}

// One turn that takes a burst of size messages. A gathered turn includes its pause of 20 ms.
func BenchmarkBurst(b *testing.B) {
	for name, inbox := range map[string]errand.Inbox{"steer": {Steer: true}, "gather": {Gather: 20 * time.Millisecond, GatherAtMost: time.Minute}} {
		b.Run(name, func(b *testing.B) {
			sizes(b, 10, func(b *testing.B, cfg errand.Config, size int) {
				replies, sent := withReplies(&cfg), make(chan struct{})
				cfg.Inbox = inbox
				cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
					if slices.ContainsFunc(req.Messages, func(m model.Message) bool { return strings.HasSuffix(m.Text, "That is all.") }) {
						return errandtest.Say("Done.")(ctx, req)
					}
					select { // so that the rest of the burst finds the turn running
					case <-sent:
						return errandtest.Say("Go on.")(ctx, req)
					case <-ctx.Done():
						return nil, ctx.Err()
					}
				})
				agent := open(b, cfg)
				loop(b, func() {
					m := errand.Message{Platform: "app", UserID: rand.Text(), Text: prose(100)}
					for range size - 1 {
						check(agent.HandleMessage(b.Context(), m))
					}
					m.Text = "That is all."
					check(agent.HandleMessage(b.Context(), m))
					for done := false; !done; {
						select {
						case sent <- struct{}{}:
						case reply := <-replies:
							done = reply.Text == "Done."
						}
					}
				})
			})
		})
	}
}

// A turn whose message and answer, each of the size, are searched for card numbers.
func BenchmarkChecks(b *testing.B) {
	card := regexp.MustCompile(`\b(?:\d[ -]?){15}\d\b`)
	sizes(b, 400, func(b *testing.B, cfg errand.Config, size int) {
		text := prose(size) + "4000 1234 1234 1234"
		cfg.Provider = errandtest.Say(text)
		cfg.Checks.Message = func(_ context.Context, m *errand.Message) error {
			m.Text = card.ReplaceAllString(m.Text, "[card]")
			return nil
		}
		cfg.Checks.Reply = func(_ context.Context, _ errand.Scope, text string) (string, error) {
			return card.ReplaceAllString(text, "[card]"), nil
		}
		agent := open(b, cfg)
		loop(b, func() { must(agent.Ask(b.Context(), errand.Message{UserID: rand.Text(), Text: text})) })
	})
}
