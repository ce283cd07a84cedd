package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/builtin/mcp"
	"github.com/errand/errand/model"
)

func TestBothRevisionsOnBothTransports(t *testing.T) {
	for _, revision := range []string{oldRevision, newRevision} {
		for transport, s := range map[string]mcp.Server{
			"http": serve(t, handler(newServer(revision), revision)), "stdio": childServer(revision),
			"http without a stream": serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return newServer(revision) },
				&sdk.StreamableHTTPOptions{Stateless: revision == newRevision, JSONResponse: true})),
		} {
			t.Run(revision+" "+transport, func(t *testing.T) {
				pool := newPool(t, mcp.Options{})
				listing, err := pool.List(t.Context(), s)
				name, tools := listing.Name, listing.Tools
				if err != nil || name != "fixture" || !slices.ContainsFunc(tools, func(tool mcp.Tool) bool { return tool.Name == "revision" }) {
					t.Fatalf("List = %q, %v, %v", name, tools, err)
				}
				// The server sees what the client proposed: the new revision, or the handshake.
				if got := call(t, pool, s, "revision", ""); (got == newRevision) != (revision == newRevision) {
					t.Errorf("spoke %s", got)
				}
				_, err = pool.Call(t.Context(), s, "missing", nil)
				wantError(t, err, `unknown tool "missing"`)
				const arguments = `{"id":9007199254740993,"text":"grüß"}`
				if got := call(t, pool, s, "echo", arguments); got != arguments {
					t.Errorf("echo = %s", got)
				}
				if got := call(t, pool, s, "structured", arguments); got != arguments {
					t.Errorf("structured content = %s, want %s", got, arguments)
				}
			})
		}
	}
}

func TestArgumentsThatAServerWantsInHeaders(t *testing.T) {
	server := newServer(newRevision)
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	server.AddTool(&sdk.Tool{Name: "route", InputSchema: schema}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.Extra.Header.Get("Mcp-Param-Region")}}}, nil
	})
	s := serve(t, handler(server, newRevision))
	if got := call(t, newPool(t, mcp.Options{}), s, "route", `{"region":"north"}`); got != "north" {
		t.Errorf("header = %q", got)
	}
}

// answering returns a server that answers method with what result makes.
func answering(t *testing.T, method string, result func(sdk.Request) sdk.Result) mcp.Server {
	server := newServer(oldRevision)
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, asked string, r sdk.Request) (sdk.Result, error) {
			if asked == method {
				return result(r), nil
			}
			return next(ctx, asked, r)
		}
	})
	return serve(t, handler(server, oldRevision))
}

func paging(t *testing.T, page func(cursor string) (next string, tools []*sdk.Tool)) ([]mcp.Tool, error) {
	s := answering(t, "tools/list", func(r sdk.Request) sdk.Result {
		next, tools := page(r.(*sdk.ListToolsRequest).Params.Cursor)
		return &sdk.ListToolsResult{NextCursor: next, Tools: tools}
	})
	listing, err := newPool(t, mcp.Options{}).List(t.Context(), s)
	return listing.Tools, err
}

func TestPagingEndsAtARepeatedCursor(t *testing.T) {
	got, err := paging(t, func(cursor string) (string, []*sdk.Tool) {
		if cursor == "" {
			return "again", []*sdk.Tool{{Name: "z.write", Description: "Writes", InputSchema: anyObject}}
		}
		return "again", []*sdk.Tool{
			{Name: "read", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
			{Name: "put", Annotations: &sdk.ToolAnnotations{IdempotentHint: true}},
			{Name: "z.write"},
		}
	})
	want := []mcp.Tool{
		{Name: "put", Schema: anyObject, Idempotent: true},
		{Name: "read", Schema: anyObject, Idempotent: true, ReadOnly: true},
		{Name: "z.write", Description: "Writes", Schema: anyObject},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEndlessListsAreRefused(t *testing.T) {
	for _, description := range []string{"", strings.Repeat("x", 100_000)} {
		_, err := paging(t, func(cursor string) (next string, tools []*sdk.Tool) {
			for i := range 10 {
				tools = append(tools, &sdk.Tool{Name: fmt.Sprint(cursor, i), Description: description})
			}
			return cursor + "x", tools
		})
		wantError(t, err, "over the limit")
	}
}

func TestResults(t *testing.T) {
	png := []byte("\x89PNG\r\n\x1a\nrest")
	text := func(text string) sdk.Content { return &sdk.TextContent{Text: text} }
	resource := func(r sdk.ResourceContents) sdk.Content { return &sdk.EmbeddedResource{Resource: &r} }
	for name, test := range map[string]struct {
		content    []sdk.Content
		structured any
		want       mcp.Result
	}{
		"error":           {[]sdk.Content{text("no"), text("way")}, nil, mcp.Result{Text: "no\nway", IsError: true}},
		"structured only": {nil, map[string]string{"a": "<b>"}, mcp.Result{Text: `{"a":"<b>"}`}},
		"repeated":        {[]sdk.Content{text(`{"a": 1}`)}, map[string]int{"a": 1}, mcp.Result{Text: `{"a": 1}`}},
		"summarised":      {[]sdk.Content{text("one")}, map[string]int{"a": 1}, mcp.Result{Text: "one\n" + `{"a":1}`}},
		"mislabelled image": {[]sdk.Content{&sdk.ImageContent{MIMEType: "image/jpeg", Data: png}}, nil,
			mcp.Result{Images: []model.Attachment{{Name: "image-1.png", ContentType: "image/png", Data: png}}}},
		"audio and SVG": {[]sdk.Content{&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte{1}}, &sdk.ImageContent{MIMEType: "image/svg+xml", Data: []byte("<svg/>")}}, nil,
			mcp.Result{Text: "[audio not shown: audio/wav, 1 bytes]\n[image not shown: image/svg+xml, 6 bytes]"}},
		"resources": {[]sdk.Content{
			resource(sdk.ResourceContents{URI: "x:a", Text: "alpha"}),
			resource(sdk.ResourceContents{URI: "x:b", MIMEType: "text/csv", Blob: []byte("1,2")}),
			&sdk.ResourceLink{Name: "c", URI: "x:c"},
		}, nil, mcp.Result{Text: "[resource x:a]\nalpha\n[resource x:b]\n1,2\n[link to c: x:c]"}},
	} {
		s := answering(t, "tools/call", func(sdk.Request) sdk.Result {
			return &sdk.CallToolResult{Content: test.content, StructuredContent: test.structured, IsError: test.want.IsError}
		})
		got, err := newPool(t, mcp.Options{}).Call(t.Context(), s, "any", nil)
		if err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %q with %d images, %v", name, got.Text, len(got.Images), err)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	for _, revision := range []string{oldRevision, newRevision} {
		for _, s := range []mcp.Server{serve(b, handler(newServer(revision), revision)), childServer(revision)} {
			for _, size := range []int{1000, 10_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", s.Name, revision, size), func(b *testing.B) {
					pool, arguments := newPool(b, mcp.Options{}), `{"text":"`+strings.Repeat("x", size)+`"}`
					call(b, pool, s, "echo", arguments)
					for b.Loop() {
						call(b, pool, s, "echo", arguments)
					}
				})
			}
		}
	}
}
