package mcp_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/builtin/mcp"
)

// onLoopback makes the server, which would listen on every interface, take a free
// port on loopback and print it.
const onLoopback = `
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
	return listen.call(this, 0, "127.0.0.1", () => console.log("port " + this.address().port));
};`

// TestEverything needs the executable of the npm package
// @modelcontextprotocol/server-everything@2026.8.31.
func TestEverything(t *testing.T) {
	program := os.Getenv("ERRAND_MCP_EVERYTHING")
	if program == "" {
		t.Skip("ERRAND_MCP_EVERYTHING is not set")
	}
	t.Run("stdio", func(t *testing.T) { tryEverything(t, mcp.Server{Command: program, Args: []string{"stdio"}}) })
	t.Run("http", func(t *testing.T) { tryEverything(t, mcp.Server{URL: serveEverything(t, program)}) })
}

func serveEverything(t *testing.T, program string) (url string) {
	preload := filepath.Join(t.TempDir(), "loopback.cjs")
	if err := os.WriteFile(preload, []byte(onLoopback), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("node", "--require", preload, program, "streamableHttp")
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			return "http://127.0.0.1:" + port + "/mcp"
		}
	}
	t.Fatal("the server did not listen")
	return ""
}

func tryEverything(t *testing.T, s mcp.Server) {
	pool := newPool(t, mcp.Options{})
	listing, err := pool.List(t.Context(), s)
	name, tools := listing.Name, listing.Tools
	if err != nil || !strings.Contains(name, "everything") ||
		!slices.ContainsFunc(tools, func(tool mcp.Tool) bool { return tool.Name == "get-sum" && tool.Idempotent }) {
		t.Fatalf("List = %q, %d tools, %v", name, len(tools), err)
	}
	for _, test := range []struct{ tool, arguments, want string }{
		{"echo", `{"message":"grüß"}`, "grüß"},
		{"get-sum", `{"a":40,"b":2}`, "42"},
		{"get-structured-content", `{"location":"Chicago"}`, `"temperature"`},
		{"get-resource-links", `{"count":1}`, "[link to "},
		{"get-resource-reference", `{"resourceType":"Blob"}`, "[resource demo://"},
	} {
		if got := call(t, pool, s, test.tool, test.arguments); !strings.Contains(got, test.want) {
			t.Errorf("%s = %q", test.tool, got)
		}
	}
	if got, err := pool.Call(t.Context(), s, "get-tiny-image", json.RawMessage("{}")); err != nil || len(got.Images) != 1 {
		t.Errorf("get-tiny-image gave %d images, %v", len(got.Images), err)
	}
	if got, err := pool.Call(t.Context(), s, "get-sum", []byte(`{"a":"x"}`)); err != nil || !got.IsError {
		t.Errorf("bad arguments gave %+v, %v", got, err)
	}
}
