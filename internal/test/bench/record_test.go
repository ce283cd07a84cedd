package bench

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// page is how many items of a list a screen shows.
const page = 50

// take reads n items, and panics if there are fewer.
func take[T any](n int, items iter.Seq2[T, error]) {
	for _, err := range items {
		check(err)
		n--
		if n == 0 {
			return
		}
	}
	panic(fmt.Sprint(n, " items are missing"))
}

// The first page of a list. The size is the number of conversations, all of one user and of one turn each.
func BenchmarkListConversations(b *testing.B) {
	sizes(b, 100, func(b *testing.B, cfg errand.Config, size int) {
		agent := open(b, cfg)
		crowd(16, size, func(i int) {
			must(agent.Ask(b.Context(), errand.Message{UserID: "ann", ChatID: fmt.Sprint(i), Text: prose(200)}))
		})
		for name, query := range map[string]errand.ConversationQuery{"of a user": {Of: errand.Chat{UserID: "ann"}}, "of all": {}} {
			b.Run(name, func(b *testing.B) { loop(b, func() { take(page, agent.Conversations().List(b.Context(), query)) }) })
		}
	})
}

// The size is the conversation's turns, each of which has three events or more.
func BenchmarkReadConversation(b *testing.B) {
	sizes(b, 100, func(b *testing.B, cfg errand.Config, size int) {
		agent, ctx, ann := open(b, cfg), b.Context(), errand.Chat{UserID: "ann"}
		record := agent.Conversations()
		talk(b, agent, "ann", size)
		b.Run("forward", func(b *testing.B) { loop(b, func() { take(3*size, record.Events(ctx, ann, "")) }) })
		b.Run("backward", func(b *testing.B) { loop(b, func() { take(3*size, record.Backward(ctx, ann, "")) }) })
		b.Run("last page", func(b *testing.B) { loop(b, func() { take(page, record.Backward(ctx, ann, "")) }) })
		b.Run("follow a turn", func(b *testing.B) {
			loop(b, func() {
				events := record.Follow(ctx, ann, must(record.Latest(ctx, ann)))
				must(agent.Ask(ctx, errand.Message{UserID: "ann", Text: "One more."}))
				for event, err := range events {
					check(err)
					if event.Kind == errand.EventEnd {
						break
					}
				}
			})
		})
	})
}

// The size is the number of accounts, each with one turn.
func BenchmarkAccountUsage(b *testing.B) {
	sizes(b, 100, func(b *testing.B, cfg errand.Config, size int) {
		cfg.Provider = errandtest.Respond(model.Response{Message: model.Message{Text: "Hello."}, Usage: model.Usage{Input: 100, Output: 20}})
		cfg.Prepare = func(_ context.Context, turn errand.TurnInfo) (errand.Profile, error) {
			return errand.Profile{Account: turn.UserID}, nil
		}
		agent := open(b, cfg)
		crowd(32, size, func(i int) { must(agent.Ask(b.Context(), errand.Message{UserID: fmt.Sprint(i), Text: "Hello."})) })
		b.Run("of one", func(b *testing.B) { loop(b, func() { take(1, agent.AccountUsage(b.Context(), "7", time.Time{})) }) })
		b.Run("of all", func(b *testing.B) { loop(b, func() { take(size, agent.AccountUsage(b.Context(), "", time.Time{})) }) })
	})
}
