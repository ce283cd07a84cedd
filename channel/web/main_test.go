package web_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/web"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// What the API gives.
type (
	message struct {
		Seq                  int64
		ID, From, Text, HTML string
		Files                []file
		Approval             *approval
		Scheduled, Busy      bool
	}
	file struct {
		Name, Type, URL string
		Size            int
	}
	approval struct{ Code, Status string }
	history  struct {
		Messages []message
		More     bool
	}
)

// echo answers with the last line that it was sent.
var echo errandtest.Answer = func(ctx context.Context, req *model.Request) (*model.Response, error) {
	text := req.Messages[len(req.Messages)-1].Text
	return errandtest.Say("echo "+text[strings.LastIndex(text, "\n")+1:])(ctx, req)
}

// dictation is an answer that a test writes piece by piece. Closing it ends the answer.
type dictation chan string

func (d dictation) answer(ctx context.Context, req *model.Request) (*model.Response, error) {
	for text := ""; ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case piece, more := <-d:
			if !more {
				return errandtest.Say(text)(ctx, req)
			}
			text += piece
			req.OnText(text)
		}
	}
}

var eager = errand.Streaming{Enabled: true, Throttle: time.Millisecond, MinCharsDelta: 1}

// refundTool needs approval, and reports each run.
func refundTool(runs chan<- string, rule errand.Approval) errand.Tool {
	type args struct {
		Order string `json:"order"`
	}
	tool := errand.DefineTool("refund", "Refund an order", func(_ context.Context, _ *errand.ToolContext, in args) (string, error) {
		runs <- in.Order
		return "refunded", nil
	})
	tool.Approval = &rule
	return tool
}

func userFromCookie(r *http.Request) (string, error) {
	cookie, err := r.Cookie("user")
	if err != nil {
		return "", err
	}
	return cookie.Value, nil
}

func chatOf(user string) errand.Chat { return errand.Chat{Platform: web.Platform, UserID: user} }

func newAgent(t testing.TB, cfg errand.Config) *errand.Agent {
	t.Helper()
	if cfg.Channels == nil {
		cfg.Channels = []errand.Channel{web.New(web.Config{User: userFromCookie})}
	}
	if cfg.Provider == nil {
		cfg.Provider = echo
	}
	if cfg.Store == nil {
		cfg.Store = errand.SQLite(t.TempDir())
	}
	cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	agent, err := errand.New(cfg)
	must(t, err)
	t.Cleanup(func() { agent.Close() })
	return agent
}

// A site is an agent that is being served, as one user sees it.
type site struct {
	t     testing.TB
	agent *errand.Agent
	http  *http.Client
	url   string
	user  string
}

// start serves an agent on loopback, for the user "ann".
func start(t testing.TB, cfg errand.Config) site {
	agent := newAgent(t, cfg)
	server := httptest.NewServer(agent)
	t.Cleanup(func() { agent.Close(); server.Close() })
	return site{t, agent, server.Client(), server.URL + "/chat/", "ann"}
}

// startInMemory is start for fake time. Its connections have no buffer, so a
// client that stops reading blocks the server's next write.
func startInMemory(t testing.TB, cfg errand.Config) site {
	agent, listener := newAgent(t, cfg), make(pipes)
	server := &http.Server{Handler: agent, ReadTimeout: time.Second, WriteTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return site{t, agent, &http.Client{Transport: &http.Transport{DialContext: listener.dial}}, "http://chat.test/chat/", "ann"}
}

type pipes chan net.Conn

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	p <- server
	return client, nil
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (s site) as(user string) site { s.user = user; return s }

// open sends a request. headers are names and values in turn.
func (s site) open(method, path, body string, headers ...string) *http.Response {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	req.Header.Set("Content-Type", "application/json")
	if s.user != "" {
		req.AddCookie(&http.Cookie{Name: "user", Value: s.user})
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := s.http.Do(req)
	must(s.t, err)
	return resp
}

// want fails the test unless a request gets the status.
func (s site) want(status int, method, path, body string, headers ...string) (string, http.Header) {
	s.t.Helper()
	resp := s.open(method, path, body, headers...)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		s.t.Fatalf("%s %s: got %d %.300s (%v), want %d", method, path, resp.StatusCode, answer, err, status)
	}
	return string(answer), resp.Header
}

func (s site) say(text string) {
	s.t.Helper()
	body, err := json.Marshal(map[string]string{"id": rand.Text(), "text": text})
	must(s.t, err)
	s.want(202, "POST", "api/messages", string(body))
}

func (s site) history(query string) (h history) {
	s.t.Helper()
	body, _ := s.want(200, "GET", "api/messages"+query, "")
	must(s.t, json.Unmarshal([]byte(body), &h))
	return h
}

// post has the agent say something, with no turn.
func (s site) post(text string) {
	s.t.Helper()
	must(s.t, s.agent.Send(s.t.Context(), chatOf(s.user), text))
}

// form returns a multipart body and its type. fields are names and values in
// turn, and "file:NAME" names a file.
func form(fields ...string) (body, contentType string) {
	var buffer bytes.Buffer
	w := multipart.NewWriter(&buffer)
	for i := 0; i < len(fields); i += 2 {
		if name, isFile := strings.CutPrefix(fields[i], "file:"); isFile {
			part, _ := w.CreateFormFile("file", name)
			fmt.Fprint(part, fields[i+1])
		} else {
			_ = w.WriteField(fields[i], fields[i+1])
		}
	}
	w.Close()
	return buffer.String(), w.FormDataContentType()
}

// A stream is read only when a test asks for an event.
type stream struct {
	t    testing.TB
	read func() (sse.Event, error, bool)
}

func (s site) listen(query string, headers ...string) stream {
	s.t.Helper()
	resp := s.open("GET", "api/events"+query, "", headers...)
	next, stop := iter.Pull2(sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: 4 << 20}))
	s.t.Cleanup(func() { stop(); resp.Body.Close() })
	equal(s.t, resp.Header.Get("Content-Type"), "text/event-stream")
	return stream{s.t, next}
}

// next skips to the next event of a kind.
func (s stream) next(kind string) (m message) {
	s.t.Helper()
	for pings := 0; pings < 4; {
		event, err, ok := s.read()
		if must(s.t, err); !ok {
			break
		} else if event.Type == kind {
			must(s.t, json.Unmarshal([]byte(event.Data), &m))
			equal(s.t, fmt.Sprint(cmp.Or(m.Seq, -1)) == event.LastEventID, kind == "message")
			return m
		} else if event.Type == "ping" {
			pings++
		}
	}
	s.t.Fatalf("no %s event came", kind)
	return m
}

// answer skips to the agent's next message.
func (s stream) answer() (m message) {
	s.t.Helper()
	for m.From != "agent" {
		m = s.next("message")
	}
	return m
}

// rest counts the events of each kind up to the end of the stream.
func (s stream) rest() map[string]int {
	counts := map[string]int{}
	for event, err, ok := s.read(); ok && err == nil; event, err, ok = s.read() {
		counts[event.Type]++
	}
	return counts
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in %.2000q", part, text)
	}
}
