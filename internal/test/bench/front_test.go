package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/aisdk"
	"github.com/errand/errand/channel/completions"
	"github.com/errand/errand/channel/web"
)

// A site is a server on loopback.
type site struct{ *httptest.Server }

func serveSite(b *testing.B, handler http.Handler) site {
	server := httptest.NewServer(handler)
	b.Cleanup(server.Close)
	return site{server}
}

// open sends a request. headers are names and values in turn.
func (s site) open(route, body string, headers ...string) io.ReadCloser {
	method, path, _ := strings.Cut(route, " ")
	r := must(http.NewRequest(method, s.URL+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return must(s.Client().Do(r)).Body //nolint:bodyclose // the caller does
}

// want reads the answer to a request, which must have part.
func (s site) want(part, route, body string, headers ...string) {
	answer := s.open(route, body, headers...)
	defer answer.Close()
	if got := string(must(io.ReadAll(answer))); !strings.Contains(got, part) {
		panic(fmt.Sprintf("%s: got %.500q, want %q", route, got, part))
	}
}

// frontEnds serves the three channels to Ann, whose chat "c" on a platform has had so many turns.
func frontEnds(b *testing.B, cfg errand.Config, platform string, turns int) site {
	ann := func(*http.Request) (string, error) { return "ann", nil }
	cfg.Streaming.Enabled = true
	cfg.Channels = []errand.Channel{aisdk.New(aisdk.Config{User: ann}), completions.New(completions.Config{User: ann}), web.New(web.Config{User: ann})}
	agent := open(b, cfg)
	m := errand.Message{Platform: platform, UserID: "ann", ChatID: "c"}
	ended := 0
	record := agent.Conversations().Follow(b.Context(), m.Chat(), "")
	next := func() {
		m.ID, m.Text = fmt.Sprint("past", ended), prose(100)
		check(agent.HandleMessage(b.Context(), m))
	}
	next()
	for e, err := range record {
		check(err)
		if e.Kind != errand.EventEnd {
			continue
		}
		ended++
		if ended == turns {
			break
		}
		next()
	}
	return serveSite(b, agent)
}

// In these the size is the chat's earlier turns, which the client sends again with each message.
// Every turn adds one, so compare them at a fixed -benchtime such as 50x.

func BenchmarkAISDK(b *testing.B) {
	sizes(b, 50, func(b *testing.B, cfg errand.Config, turns int) {
		s := frontEnds(b, cfg, aisdk.Platform, turns)
		const message = `{"id": "%v", "role": %q, "parts": [{"type": "text", "text": %q}]}`
		history := strings.Repeat(fmt.Sprintf(message+","+message+",", "q", "user", prose(100), "a", "assistant", prose(300)), turns)
		b.Run("history", func(b *testing.B) {
			for b.Loop() {
				s.want(`"role":"assistant"`, "GET /api/chat/c/messages", "")
			}
		})
		b.Run("turn", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				s.want(`"finishReason":"stop"`, "POST /api/chat", `{"id": "c", "messages": [`+history+fmt.Sprintf(message, i, "user", "And now?")+`]}`)
			}
		})
	})
}

func BenchmarkCompletions(b *testing.B) {
	sizes(b, 50, func(b *testing.B, cfg errand.Config, turns int) {
		s := frontEnds(b, cfg, completions.Platform, turns)
		const message = `{"role": %q, "content": %q}`
		history := strings.Repeat(fmt.Sprintf(message+","+message+",", "user", prose(100), "assistant", prose(300)), turns)
		ask := func(text string, headers ...string) {
			body := `{"stream": true, "messages": [` + history + fmt.Sprintf(message, "user", text) + `]}`
			s.want(`"finish_reason":"stop"`, "POST /v1/chat/completions", body, append(headers, "X-Chat-Id", "c")...)
		}
		b.Run("turn", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				ask(fmt.Sprint("And order ", i))
			}
		})
		b.Run("turn with a key", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				ask("And now?", "Idempotency-Key", fmt.Sprint(i))
			}
		})
	})
}

// A turn runs from the message's POST to its answer on the page's stream.
func BenchmarkWebChat(b *testing.B) {
	sizes(b, 50, func(b *testing.B, cfg errand.Config, turns int) {
		s := frontEnds(b, cfg, web.Platform, turns)
		b.Run("history", func(b *testing.B) {
			for b.Loop() {
				s.want(`"from":"agent"`, "GET /chat/api/messages?chat=c", "")
			}
		})
		b.Run("turn", func(b *testing.B) {
			stream := s.open("GET /chat/api/events?chat=c", "")
			defer stream.Close()
			lines := bufio.NewReader(stream)
			await := func(part string) {
				for line := ""; !strings.Contains(line, part); {
					line = must(lines.ReadString('\n'))
				}
			}
			await("event: ping")
			for i := 0; b.Loop(); i++ {
				s.want("", "POST /chat/api/messages?chat=c", fmt.Sprintf(`{"id": "%d", "text": "And now?"}`, i))
				await(`"from":"agent"`)
			}
		})
	})
}
