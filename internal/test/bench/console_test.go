package bench

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/web"
	"github.com/errand/errand/console"
)

// The size is the number of users, each with an account, a call that waits and a takeover. It is
// also the number of turns in the one long conversation.
func BenchmarkConsole(b *testing.B) {
	sizes(b, 100, func(b *testing.B, cfg errand.Config, size int) {
		cfg.SystemPrompt, cfg.Provider = prose(1000), callingFirst("sign", "{}")
		cfg.Messengers = map[string]errand.Messenger{web.Platform: errand.Feed}
		cfg.Prepare = func(_ context.Context, t errand.TurnInfo) (errand.Profile, error) {
			return errand.Profile{Account: t.UserID}, nil
		}
		cfg.Tools = []errand.Tool{errand.DefineTool("sign", "Have it signed", func(_ context.Context, tc *errand.ToolContext, _ struct{}) (string, error) {
			if tc.UserID == "ann" {
				return "Signed.", nil
			}
			return "", tc.Wait(tc.UserID, time.Hour)
		})}
		agent := open(b, cfg)
		for range size {
			must(agent.Ask(b.Context(), errand.Message{UserID: "ann", Text: prose(100)}))
		}
		crowd(20, size, func(i int) {
			m := errand.Message{Platform: web.Platform, UserID: fmt.Sprint("user", i), Text: prose(100)}
			must(agent.Ask(b.Context(), m))
			check(agent.Staff().TakeOver(b.Context(), m.Chat(), "sam"))
		})
		s := serveSite(b, must(console.New(agent, console.Config{Authorize: func(*http.Request) (string, bool) { return "sam", true }})))
		for _, page := range []struct{ name, query, part string }{
			{"overview", "overview", "Running now"},
			{"latest turns", "turns&show=latest", "Next page"},
			{"slowest turns", "turns&show=slowest", "Next page"},
			{"conversations", "conversations", "Next page"},
			{"long conversation", "conversation&id=ann", "System prompt"},
			{"inbox", "inbox", "Next page"},
			{"waits", "waits", "Next page"},
			{"accounts", "accounts", "Next page"},
		} {
			b.Run(page.name, func(b *testing.B) {
				for b.Loop() {
					s.want(page.part, "GET /?page="+page.query, "")
				}
			})
		}
	})
}
