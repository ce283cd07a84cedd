package front_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/completions"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	s := start(t, errand.Config{})
	for body, cause := range map[string]string{
		`{`: "JSON", `{"id": "c"}`: "messages", `{"id": "\u0000", "message": {}}`: "chat's id",
		`{"id": "c", "message": {"role": "system"}}`:                                                        "must be the user's",
		`{"id": "c", "message": {"role": "user"}}`:                                                          "needs an id",
		`{"id": "c", "message": {"id": "1", "role": "user", "parts": [null]}}`:                              "no text",
		`{"id": "c", "message": {"id": "1", "role": "user", "parts": [{"type": "file", "url": "/a.png"}]}}`: "data: URL",
	} {
		s.want(400, cause, toAISDK, body)
	}
	s.want(400, "cursor", "GET /api/chat/c/messages?before=x", "")
	for body, cause := range map[string]string{
		`{}`: "no messages", `{"messages": [{"role": "tool", "content": null}]}`: "must be the user's",
		`{"n": 2, "messages": [{"role": "user", "content": "a"}]}`:                                    "n must be 1",
		`{"response_format": {"type": "json_object"}, "messages": [{"role": "user", "content": ""}]}`: "response_format",
		`{"messages": [{"role": "user", "content": [{"type": "video"}]}]}`:                            "video",
	} {
		s.want(400, cause, toCompletions, body)
	}
}

// Any body is either answered, or refused as the client's mistake.
func FuzzProtocols(f *testing.F) {
	for route, body := range saying("1", "hi") {
		f.Add(body)
		f.Add(upload("2", []byte("a"))[route][0])
	}
	f.Add(`{"id": "c", "messageId": "m", "messages": [{"id": "m", "role": "assistant", "parts": [{"state": "approval-responded", "approval": {"id": "A", "approved": true}}]}]}`)
	s := start(f, errand.Config{Provider: errandtest.Say("Hello"), Commands: errand.CommandConfig{Off: true}})
	f.Fuzz(func(t *testing.T, body string) {
		for _, route := range []string{toAISDK, toCompletions} {
			if w := s.do(request(route, strings.NewReader(body))); !slices.Contains([]int{200, 400, 404, 413}, w.Code) {
				t.Errorf("%s: got %d %s", route, w.Code, w.Body)
			}
		}
	})
}

func TestARepeatedCompletionIsAnsweredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := 0
		s := start(t, errand.Config{Provider: errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			turns++
			return errandtest.Say(fmt.Sprint("answer ", turns))(ctx, req)
		})})
		const retries = "X-Stainless-Retry-Count"
		yes, no := saying("", "yes")[toCompletions], saying("", "no")[toCompletions]
		s.want(200, "answer 1", toCompletions, yes)
		s.want(200, "answer 1", toCompletions, yes)
		s.want(200, "answer 2", toCompletions, yes, retries, "0")
		s.want(200, "answer 3", toCompletions, no, retries, "0")
		s.want(200, "answer 2", toCompletions, yes, retries, "1")
		s.want(200, "answer 4", toCompletions, yes)
		time.Sleep(time.Hour)
		s.want(200, "answer 5", toCompletions, yes)
		s.want(200, "answer 6", toCompletions, yes, "Idempotency-Key", "k")
		s.want(200, "answer 6", toCompletions, yes, "Idempotency-Key", "k")
		s.want(200, "answer 7", toCompletions, yes, "X-Chat-Id", "other")
		for i, command := range []string{"/reset confirm", "/reset confirm", "/new"} {
			s.want(200, "", toCompletions, saying("", command)[toCompletions])
			s.want(200, fmt.Sprint("answer ", 8+i), toCompletions, yes)
		}
	})
}

func TestAnIdempotencyKeyIsForOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, errand.Config{Limits: errand.Limits{MessageBytes: 100}})
		keyed := func(status int, part, text string, headers ...string) {
			t.Helper()
			s.want(status, part, toCompletions, saying("", text)[toCompletions], append(headers, "Idempotency-Key", "k")...)
		}
		keyed(413, "at most 100", strings.Repeat("long ", 30)) // which does not use the key up
		keyed(200, "Heard: pay 5", "pay 5")
		for i := range 30 {
			s.want(200, "Heard", toCompletions, saying("", fmt.Sprint(i))[toCompletions])
		}
		keyed(422, "Idempotency-Key was used for other messages", "pay 500")
		keyed(200, "Heard: pay 5", "pay 5")
		keyed(200, "Heard: pay 7", "pay 7", "Authorization", "Bearer bob")
		if n := strings.Count(s.want(200, "", toCompletions, saying("", "recite")[toCompletions]).Body.String(), "Heard: pay"); n != 1 {
			t.Errorf("the conversation has %d payments, want 1", n)
		}
	})
}

func TestOnlyAFrontEndsChoresStayOutOfTheConversation(t *testing.T) {
	s := start(t, errand.Config{Provider: errandtest.Say("From the model")})
	const (
		history = "\n<chat_history>\nUSER: Plan a \"slow\" weekend in Lisbon for two\nASSISTANT: Gladly\n</chat_history>"
		tags    = "### Task:\nGenerate 1-3 broad tags …" + history
		title   = "Provide a concise, 5-word-or-less title for the conversation, using …\nUser: Hello\nAI: Hi"
	)
	for prompt, answer := range map[string]string{
		"### Task:\nGenerate a concise title summarizing the chat history." + history: `{\"title\": \"Plan a \\\"slow\\\" weekend in Lisbon\"}`,
		tags: `{\"tags\": []}`, title: `"content":"Hello"`,
	} {
		s.want(200, answer, toCompletions, saying("", prompt)[toCompletions])
	}
	if _, err := s.Conversations().Get(t.Context(), errand.Chat{Platform: completions.Platform, UserID: "ann"}); !errors.Is(err, errand.ErrNoConversation) {
		t.Errorf("after the chores, the conversation gives %v, want that there is none", err)
	}
	for _, prompt := range []string{
		"Write a concise title for this ticket, and file it.\nUser: my parcel is late",
		"### Task:\nFind the order number in this chat." + history,
		tags + "\nHow would you improve this prompt?",
	} {
		s.want(200, "From the model", toCompletions, saying("", prompt)[toCompletions])
	}
	s.want(200, "From the model", toCompletions, fmt.Sprintf(`{"messages": [{"role": "user", "content": "Hi"}, {"role": "user", "content": %q}]}`, title))
}

func TestAHistoryIsPagedAndHasSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, errand.Config{Provider: errandtest.Say("Mild.\n\n---\n\n- [Rain \\[mm\\]](https://example.com/rain)")})
		const source = `"url":"https://example.com/rain","sourceId":"https://example.com/rain","title":"Rain [mm]"`
		for i := range 52 {
			s.want(200, source, toAISDK, saying(fmt.Sprint("m", i), "weather?")[toAISDK])
		}
		latest := s.want(200, `{"messages":[{"id":"m2",`, "GET /api/chat/c/messages", "").Body.String()
		_, before, _ := strings.Cut(strings.TrimSuffix(latest, "\"}\n"), `"before":"`)
		earlier := s.want(200, source, "GET /api/chat/c/messages?before="+before, "").Body.String()
		if n := strings.Count(earlier, `"role"`); n != 4 || strings.Contains(earlier, `"before"`) {
			t.Errorf("the earlier page has %d messages, want the first 4 and no cursor: %s", n, earlier)
		}
	})
}

func TestStreamsEndWithAnErasureOrAShutdown(t *testing.T) {
	for last, end := range map[string]func(site) error{
		"[DONE]":      func(s site) error { return s.Erase(context.Background(), errand.Chat{UserID: "ann"}) },
		"unavailable": func(s site) error { _ = s.Close(); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			s, streams := start(t, errand.Config{}), make(chan string, 2)
			for _, route := range []string{toAISDK, toCompletions} {
				body := `{"stream": true, ` + saying("1", "stall")[route][1:]
				go func() { streams <- s.do(request(route, strings.NewReader(body))).Body.String() }()
			}
			time.Sleep(time.Minute)
			must(t, end(s))
			for range 2 {
				if got := <-streams; !strings.Contains(got, last) || strings.Count(got, ": alive") < 3 {
					t.Errorf("the stream is %s, want heartbeats and then %q", got, last)
				}
			}
		})
	}
}

func TestACheckRefusesInItsOwnWords(t *testing.T) {
	s := start(t, errand.Config{Checks: errand.Checks{Message: func(context.Context, *errand.Message) error {
		return &errand.RefusedError{Text: "No {card} numbers, please."}
	}}})
	for route, body := range saying("1", "4111") {
		if got := s.want(400, "No {card} numbers, please.", route, body).Body.String(); strings.Contains(got, "errand:") {
			t.Errorf("%s: got %s, want only the check's words", route, got)
		}
	}
}

func TestTooManyBusyChatsIsAReasonToTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, errand.Config{Limits: errand.Limits{BusyChats: 1}})
		s.want(202, "", toWeb+"?chat=busy", saying("1", "stall")[toWeb])
		for route, body := range saying("2", "hi") {
			s.want(429, "waiting for an answer", route, body)
		}
	})
}
