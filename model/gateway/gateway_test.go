package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/gateway"
)

// A stub is a transport that notes the request and answers 200.
type stub struct {
	reply func() io.Reader
	last  *http.Request
}

func replying(body string) *stub {
	return &stub{reply: func() io.Reader { return strings.NewReader(body) }}
}

func (s *stub) RoundTrip(req *http.Request) (*http.Response, error) {
	s.last = req
	body := s.reply()
	closer, ok := body.(io.ReadCloser)
	if !ok {
		closer = io.NopCloser(body)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: closer}, nil
}

func (s *stub) provider(t testing.TB, cfg gateway.Config) *gateway.Provider {
	t.Helper()
	if cfg.BaseURL == "" {
		cfg.BaseURL = "http://gateway.test/v1"
	}
	cfg.HTTPClient = &http.Client{Transport: s}
	return open(t, cfg)
}

func open(t testing.TB, cfg gateway.Config) *gateway.Provider {
	t.Helper()
	p, err := gateway.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// sent returns the body that a provider of cfg sends for req.
func sent(t testing.TB, cfg gateway.Config, req *model.Request) string {
	t.Helper()
	s := replying(hello)
	if _, err := s.provider(t, cfg).Generate(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(s.last.Body)
	return string(body)
}

func sameJSON(t testing.TB, got, want string) {
	t.Helper()
	var a, b any
	if err := errors.Join(json.Unmarshal([]byte(got), &a), json.Unmarshal([]byte(want), &b)); err != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
}

func user(text string) model.Message { return model.Message{Role: model.RoleUser, Text: text} }

func ask() *model.Request {
	return &model.Request{Model: "m", Messages: []model.Message{user("hi")}}
}

func whole(message string) string { return `{"choices":[{"message":` + message + `}]}` }
func event(data string) string    { return "data: " + data + "\n\n" }
func delta(d string) string       { return event(`{"choices":[{"delta":` + d + `}]}`) }
func say(text string) string      { return delta(`{"content":"` + text + `"}`) }
func finish(reason string) string {
	return event(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

var (
	hello = whole(`{"content":"Hello."}`)
	done  = event("[DONE]")
	end   = finish("stop") + done
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestConnectionsAreReused(t *testing.T) {
	replies := make(chan string, 1)
	p := open(t, gateway.Config{BaseURL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply := <-replies
		if reply == "busy" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, reply)
	})})
	conns := map[net.Conn]bool{}
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { conns[c.Conn] = true }})
	for _, reply := range []string{hello, "busy", say("Hi") + end + strings.Repeat(":\n", 5000), hello} {
		replies <- reply
		if _, err := p.Generate(ctx, ask()); (err != nil) != (reply == "busy") {
			t.Fatal(err)
		}
	}
	if len(conns) != 1 {
		t.Errorf("%d connections", len(conns))
	}
}

func TestAStreamLeftOpenIsNotWaitedFor(t *testing.T) {
	for tail, want := range map[string]time.Duration{end: 50 * time.Millisecond, finish("stop"): 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			go func() { _, _ = io.WriteString(w, say("Hi")+tail) }()
			start := time.Now()
			resp, err := (&stub{reply: func() io.Reader { return r }}).provider(t, gateway.Config{}).Generate(t.Context(), ask())
			if err != nil || resp.Message.Text != "Hi" || time.Since(start) != want {
				t.Errorf("got %+v, %v after %v", resp, err, time.Since(start))
			}
		})
	}
}

func TestCutStalledAndCancelledStreams(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, say("Half"))
		w.(http.Flusher).Flush()
		if strings.HasPrefix(r.URL.Path, "/cut") {
			panic(http.ErrAbortHandler)
		}
		<-r.Context().Done()
	})
	for _, cfg := range []gateway.Config{{BaseURL: url + "/cut"}, {BaseURL: url, StallTimeout: 20 * time.Millisecond}} {
		if _, err := open(t, cfg).Generate(t.Context(), ask()); model.ClassOf(err) != model.Unavailable {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	req := ask()
	req.OnText = func(string) { cancel() }
	if _, err := open(t, gateway.Config{BaseURL: url}).Generate(ctx, req); !errors.Is(err, context.Canceled) || model.ClassOf(err) != "" {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "3")
		http.Error(w, "not for "+r.Header.Get("Authorization")+r.Header.Get("Api-Key")+r.URL.RawQuery, http.StatusTooManyRequests)
	})
	cfg := gateway.Config{BaseURL: url + "?key=SECRET%2B1", APIKey: "SECRET2", Headers: http.Header{"api-key": {"SECRET3"}}}
	_, err := open(t, cfg).Generate(t.Context(), ask())
	if e, _ := errors.AsType[*model.Error](err); e == nil || e.RetryAfter != 3*time.Second || strings.Count(e.Error(), "[hidden]") != 3 {
		t.Errorf("got %v", err)
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request went to another server") })
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.HasPrefix(r.URL.Path, "/near"):
			http.Redirect(w, r, "/", http.StatusPermanentRedirect)
		case strings.HasPrefix(r.URL.Path, "/far"):
			http.Redirect(w, r, other, http.StatusPermanentRedirect)
		case json.Valid(body):
			_, _ = io.WriteString(w, hello)
		}
	})
	for path, want := range map[string]model.Class{"/near": "", "/far": model.Invalid} {
		if _, err := open(t, gateway.Config{BaseURL: url + path}).Generate(t.Context(), ask()); model.ClassOf(err) != want {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestACrowdOfRequestsOfAnySizeArrivesWhole(t *testing.T) {
	const crowd = 600 // more than use the pool with large buffers
	var arrived sync.WaitGroup
	p := open(t, gateway.Config{BaseURL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Messages []struct{ Content string } }
		err := json.NewDecoder(r.Body).Decode(&req)
		arrived.Done()
		if arrived.Wait(); err == nil {
			_, _ = io.WriteString(w, whole(`{"content":"`+req.Messages[0].Content+`"}`))
		}
	})})
	for range 2 { // the second round uses the first's buffers again
		arrived.Add(crowd)
		var asking sync.WaitGroup
		for i := range crowd {
			asking.Go(func() {
				text := strings.Repeat(strconv.Itoa(i)+".", 1+15*i)
				resp, err := p.Generate(t.Context(), &model.Request{Model: "m", Messages: []model.Message{user(text), user("and?")}})
				if err != nil || resp.Message.Text != text {
					t.Errorf("request %d came back changed (%v)", i, err)
				}
			})
		}
		asking.Wait()
	}
}
