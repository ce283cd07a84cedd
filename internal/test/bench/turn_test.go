//go:build unix

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// The size is that of the tool's result. Compare each with none.
func BenchmarkProfile(b *testing.B) {
	prepare := func(account string) func(*errand.Config) {
		return func(cfg *errand.Config) {
			profile := errand.Profile{SystemPrompt: "You help.", Provider: cfg.Provider, Model: "m", Account: account}
			cfg.Prepare = func(context.Context, errand.TurnInfo) (errand.Profile, error) { return profile, nil }
		}
	}
	for _, option := range []struct {
		name string
		set  func(*errand.Config)
	}{
		{"none", func(cfg *errand.Config) { cfg.SystemPrompt = "You help." }},
		{"prepare", prepare("")},
		{"account", prepare("acme")},
		{"steer", func(cfg *errand.Config) { cfg.Inbox.Steer = true }},
		{"checks", func(cfg *errand.Config) {
			cfg.Checks.Message = func(context.Context, *errand.Message) error { return nil }
			cfg.Checks.Reply = func(_ context.Context, _ errand.Scope, text string) (string, error) { return text, nil }
		}},
	} {
		b.Run(option.name, func(b *testing.B) {
			sizes(b, 1000, func(b *testing.B, cfg errand.Config, size int) {
				result := prose(size)
				cfg.Provider = callingFirst("look", "{}")
				cfg.Tools = []errand.Tool{errand.DefineTool("look", "", func(context.Context, *errand.ToolContext, struct{}) (string, error) { return result, nil })}
				option.set(&cfg)
				loop(b, asker(open(b, cfg), errand.Message{Meta: map[string]string{"tenant": "acme"}}))
			})
		})
	}
}

// The size is the number of items in the answer.
func BenchmarkAskFor(b *testing.B) {
	type item struct {
		Name  string `json:"name"`
		Cents int    `json:"cents"`
	}
	sizes(b, 10, func(b *testing.B, cfg errand.Config, size int) {
		cfg.Provider = errandtest.Say(`{"value":[` + strings.Repeat(`,{"name":"tea","cents":250}`, size)[1:] + `]}`)
		agent := open(b, cfg)
		loop(b, func() {
			must(errand.AskFor[[]item](b.Context(), agent, errand.Message{UserID: "ann", Text: "List them.", Standalone: true}))
		})
	})
}

// The size is the number of sub-agents in one step.
func BenchmarkSubagents(b *testing.B) {
	sizes(b, 2, func(b *testing.B, cfg errand.Config, size int) {
		var calls []model.Call
		for i := range size {
			calls = append(calls, model.Call{Name: "research", Arguments: fmt.Sprintf(`{"task":"part %d"}`, i)})
		}
		answer := cfg.Provider
		cfg.Subagents = []errand.Subagent{{Name: "research", Profile: errand.Profile{Provider: answer}}}
		cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			if req.Messages[len(req.Messages)-1].Role == model.RoleUser {
				return errandtest.Calls(calls...)(ctx, req)
			}
			return answer.Generate(ctx, req)
		})
		loop(b, asker(open(b, cfg), errand.Message{}))
	})
}

// The size is the number of messages.
func BenchmarkAppend(b *testing.B) {
	sizes(b, 100, func(b *testing.B, cfg errand.Config, size int) {
		agent, history := open(b, cfg), slices.Repeat([]errand.PastMessage{{Text: prose(200)}}, size)
		loop(b, func() { check(agent.Conversations().Append(b.Context(), errand.Chat{UserID: rand.Text()}, history...)) })
	})
}

// The size is the number of messages that come while staff have the conversation.
func BenchmarkTakeover(b *testing.B) {
	sizes(b, 3, func(b *testing.B, cfg errand.Config, size int) {
		cfg.Messengers = map[string]errand.Messenger{"app": errand.Feed}
		agent, ctx := open(b, cfg), b.Context()
		loop(b, func() {
			m := errand.Message{Platform: "app", UserID: rand.Text(), Text: "Hello?"}
			check(agent.Staff().TakeOver(ctx, m.Chat(), "sam"))
			for range size {
				check(agent.HandleMessage(ctx, m))
			}
			check(agent.Staff().Reply(ctx, m.Chat(), "sam", "Here I am."))
			check(agent.Staff().HandBack(ctx, m.Chat()))
			must(agent.Ask(ctx, m))
		})
	})
}
