package mcp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/builtin/mcp"
)

// redirectTo sends every request to the same path and query at base.
func redirectTo(base string, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, base+r.RequestURI, status) }
}

func TestGuardRefusesLoopback(t *testing.T) {
	var requests atomic.Int32
	private := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	private.Guarded = true
	wantBlocked := func(t *testing.T, pool *mcp.Pool, s mcp.Server) {
		if _, err := pool.List(t.Context(), s); !errors.Is(err, mcp.ErrBlocked) || requests.Load() != 0 {
			t.Errorf("%s: %v after %d requests", s.URL, err, requests.Load())
		}
	}

	t.Run("directly", func(t *testing.T) {
		pool, byName := newPool(t, mcp.Options{}), private
		byName.URL = strings.Replace(private.URL, "127.0.0.1", "localhost", 1)
		wantBlocked(t, pool, private)
		wantBlocked(t, pool, byName)
	})
	t.Run("through a redirect", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.2:0")
		if err != nil {
			t.Skip("no second loopback address:", err)
		}
		mux := http.NewServeMux()
		mux.Handle("/mcp", handler(newServer(newRevision), newRevision))
		mux.Handle("/302", redirectTo(private.URL, http.StatusFound))
		mux.Handle("/307", redirectTo(private.URL, http.StatusTemporaryRedirect))
		allowed := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
		allowed.Start()
		t.Cleanup(allowed.Close)
		pool := newPool(t, mcp.Options{AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}})
		call(t, pool, mcp.Server{URL: allowed.URL + "/mcp", Guarded: true}, "echo", "")
		wantBlocked(t, pool, mcp.Server{URL: allowed.URL + "/302", Guarded: true})
		wantBlocked(t, pool, mcp.Server{URL: allowed.URL + "/307", Guarded: true})
	})
}

// withCredentials gives s one of each kind, and all hold "hush".
func withCredentials(s mcp.Server) mcp.Server {
	s.URL = strings.Replace(s.URL, "://", "://ann:hush-password@", 1) + "/?v=1&key=hush%2Fquery"
	s.Headers = map[string]string{"x-api-key": "Token hush-header"}
	return s
}

func credentialsOf(r *http.Request) string {
	_, password, _ := r.BasicAuth()
	return fmt.Sprintln(r.Header, r.URL, password, r.URL.Query().Get("key"), strings.TrimPrefix(r.Header.Get("X-Api-Key"), "Token "))
}

// watched returns a server with the tool "tell", which repeats its request.
func watched(seen *atomic.Value) http.HandlerFunc {
	server := newServer(newRevision)
	addTool(server, "tell", func(context.Context, *sdk.CallToolRequest) string { return seen.Load().(string) })
	h := handler(server, newRevision)
	return func(w http.ResponseWriter, r *http.Request) {
		seen.Store(credentialsOf(r))
		h.ServeHTTP(w, r)
	}
}

func TestCredentialsReachTheServerButNoResult(t *testing.T) {
	var seen atomic.Value
	mux := http.NewServeMux()
	mux.Handle("/{$}", redirectTo("/moved", http.StatusPermanentRedirect))
	mux.Handle("/moved/", watched(&seen))
	s := withCredentials(serve(t, mux))
	text := call(t, newPool(t, mcp.Options{}), s, "tell", "")
	if !strings.Contains(seen.Load().(string), "hush-password hush/query hush-header") {
		t.Errorf("the server saw %s", seen.Load())
	}
	if strings.Contains(text, "hush") || strings.Contains(text, "YW5u") || !strings.Contains(text, newRevision) {
		t.Errorf("the result is %s", text)
	}
}

func TestCredentialsStayBehindOnARedirectElsewhere(t *testing.T) {
	var seen atomic.Value
	s := withCredentials(serve(t, redirectTo(serve(t, watched(&seen)).URL, http.StatusTemporaryRedirect)))
	call(t, newPool(t, mcp.Options{}), s, "tell", "")
	if got := seen.Load().(string); strings.Contains(got, "hush") || strings.Contains(got, "Authorization") {
		t.Errorf("the other server saw %s", got)
	}
}

func TestCredentialsAreInNoErrorOrLog(t *testing.T) {
	telling := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":%q}}`, "denied: "+credentialsOf(r))
	}))
	cutting := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	var log bytes.Buffer
	pool := newPool(t, mcp.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, s := range []mcp.Server{
		withCredentials(telling), withCredentials(cutting), {URL: cutting.URL + "/hush-path"},
		{URL: "http://ann:hush@[bad"}, {URL: cutting.URL, Headers: map[string]string{"Key": "hush\nhush"}},
	} {
		if _, err := pool.List(t.Context(), s); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("error: %v", err)
		}
	}
	if pool.Close(); strings.Contains(log.String(), "hush") || !strings.Contains(log.String(), "denied") {
		t.Errorf("log: %s", &log)
	}
}

func TestCallsReuseSockets(t *testing.T) {
	var sockets atomic.Int32
	site := httptest.NewUnstartedServer(handler(newServer(oldRevision), oldRevision))
	site.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			sockets.Add(1)
		}
	}
	site.Start()
	t.Cleanup(site.Close)
	pool := newPool(t, mcp.Options{})
	for range 100 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := pool.Call(ctx, mcp.Server{URL: site.URL}, "echo", nil)
		if cancel(); err != nil {
			t.Fatal(err)
		}
	}
	if sockets.Load() > 20 {
		t.Errorf("100 calls took %d sockets", sockets.Load())
	}
}

func TestACallThatIsCutOffSaysThatItMayHaveRun(t *testing.T) {
	tools := handler(newServer(newRevision), newRevision)
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Name") == "echo" {
			panic(http.ErrAbortHandler)
		}
		tools.ServeHTTP(w, r)
	}))
	pool := newPool(t, mcp.Options{})
	for tool, want := range map[string]bool{"echo": true, "missing": false} {
		if result, err := pool.Call(t.Context(), s, tool, nil); err == nil || result.Unknown != want {
			t.Errorf("%s: got %+v, %v, want an error and Unknown %v", tool, result, err, want)
		}
	}
}
