package mcp_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/errand/errand/internal/builtin/mcp"
)

const oldRevision, newRevision = "2025-06-18", "2026-07-28"

func TestMain(m *testing.M) {
	if role := os.Getenv("CHILD_ROLE"); role != "" {
		runChild(role)
		return
	}
	goleak.VerifyTestMain(m)
}

func newPool(t testing.TB, opts mcp.Options) *mcp.Pool {
	pool := mcp.NewPool(opts)
	t.Cleanup(pool.Close)
	return pool
}

// newServer returns a server of one revision, with the tools echo, structured and revision.
func newServer(revision string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "fixture"},
		&sdk.ServerOptions{SupportedProtocolVersions: []string{revision}, PageSize: 2})
	addTool(server, "echo", func(_ context.Context, r *sdk.CallToolRequest) string { return string(r.Params.Arguments) })
	server.AddTool(&sdk.Tool{Name: "structured", InputSchema: anyObject}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{StructuredContent: r.Params.Arguments}, nil
	})
	addTool(server, "revision", func(_ context.Context, r *sdk.CallToolRequest) string {
		return r.Session.InitializeParams().ProtocolVersion
	})
	return server
}

var anyObject = json.RawMessage(`{"type":"object"}`)

func addTool(server *sdk.Server, name string, run func(context.Context, *sdk.CallToolRequest) string) {
	server.AddTool(&sdk.Tool{Name: name, InputSchema: anyObject}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(ctx, r)}}}, nil
	})
}

func handler(server *sdk.Server, revision string) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: revision == newRevision})
}

// serve puts h on loopback. Call it before newPool, so that the pool closes first.
func serve(t testing.TB, h http.Handler) mcp.Server {
	site := httptest.NewServer(h)
	t.Cleanup(site.Close)
	return mcp.Server{Name: "site", URL: site.URL}
}

// call returns the text of a call that must succeed.
func call(t testing.TB, pool *mcp.Pool, s mcp.Server, tool, arguments string) string {
	t.Helper()
	result, err := pool.Call(t.Context(), s, tool, json.RawMessage(cmp.Or(arguments, "{}")))
	if err != nil || result.IsError {
		t.Fatalf("%s: %+v, %v", tool, result, err)
	}
	return result.Text
}

// start makes a call in the background.
func start(ctx context.Context, pool *mcp.Pool, s mcp.Server, tool string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := pool.Call(ctx, s, tool, nil)
		done <- err
	}()
	return done
}

// addGate adds the tool "wait", which signals entered and runs until open is closed.
func addGate(server *sdk.Server) (entered, open chan struct{}) {
	entered, open = make(chan struct{}, 8), make(chan struct{})
	addTool(server, "wait", func(context.Context, *sdk.CallToolRequest) string {
		entered <- struct{}{}
		<-open
		return "done"
	})
	return entered, open
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}
