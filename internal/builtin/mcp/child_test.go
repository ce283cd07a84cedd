package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/builtin/mcp"
)

// childServer runs this test binary in a role: a revision or a misbehaviour.
func childServer(role string) mcp.Server {
	return mcp.Server{Name: "child", Command: os.Args[0], Env: map[string]string{"CHILD_ROLE": role, "GORACE": "atexit_sleep_ms=0"}}
}

func runChild(role string) {
	revision, input := oldRevision, bufio.NewReader(os.Stdin)
	switch role {
	case newRevision:
		revision = role
	case "broken":
		fmt.Fprintln(os.Stderr, "bad key", os.Getenv("API_KEY"))
		os.Exit(1)
	case "handshake only":
		if opening, _ := input.Peek(60); !bytes.Contains(opening, []byte("initialize")) {
			os.Exit(1)
		}
	case "deaf to the new revision":
		_, _ = input.ReadString('\n')
	case "stubborn", "grandchild":
		signal.Ignore(syscall.SIGTERM)
		// The witness sees this socket close when the process dies.
		socket, err := net.Dial("tcp", os.Getenv("WITNESS"))
		if err != nil {
			panic(err)
		}
		defer func() { _, _ = io.Copy(io.Discard, socket) }()
		if role == "grandchild" {
			return
		}
		grandchild := exec.Command(os.Args[0])
		grandchild.Env, grandchild.Stderr = append(os.Environ(), "CHILD_ROLE=grandchild"), os.Stderr
		if err := grandchild.Start(); err != nil {
			panic(err)
		}
	}

	server := newServer(revision)
	addTool(server, "pid", func(context.Context, *sdk.CallToolRequest) string { return strconv.Itoa(os.Getpid()) })
	addTool(server, "env", func(context.Context, *sdk.CallToolRequest) string {
		os.Stderr.Write(make([]byte, 1<<20)) // more than a pipe holds
		return strings.Join(os.Environ(), "\n")
	})
	addTool(server, "crash", func(context.Context, *sdk.CallToolRequest) string {
		runs, _ := os.ReadFile(os.Getenv("RUNS"))
		_ = os.WriteFile(os.Getenv("RUNS"), append(runs, 'x'), 0o600)
		os.Exit(1)
		return ""
	})
	_ = server.Run(context.Background(), &sdk.IOTransport{Reader: io.NopCloser(input), Writer: os.Stdout})
}

func TestChildGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ours")
	s := childServer(oldRevision)
	s.Env["ROOT"], s.Env["API_TOKEN"] = "/srv/documents", "the-childs"
	env := call(t, newPool(t, mcp.Options{}), s, "env", "")
	for text, want := range map[string]bool{"PATH=": true, "ROOT=/srv/documents": true, "API_TOKEN=[redacted]": true, "OPENAI": false} {
		if strings.Contains(env, text) != want {
			t.Errorf("has %q: want %v", text, want)
		}
	}
}

func TestChildIsReplacedOnlyWhenDead(t *testing.T) {
	for _, revision := range []string{oldRevision, newRevision} {
		s, pool := childServer(revision), newPool(t, mcp.Options{})
		s.Env["RUNS"] = t.TempDir() + "/runs"
		pid := call(t, pool, s, "pid", "")
		if _, err := pool.Call(t.Context(), s, "missing", json.RawMessage("{}")); err == nil || call(t, pool, s, "pid", "") != pid {
			t.Errorf("an unknown tool gave %v, or cost the child", err)
		}
		_, err := pool.Call(t.Context(), s, "crash", json.RawMessage("{}"))
		wantError(t, err, "closed the connection")
		if runs, _ := os.ReadFile(s.Env["RUNS"]); string(runs) != "x" || call(t, pool, s, "pid", "") == pid {
			t.Errorf("ran %d times, or the child is the same", len(runs))
		}
	}
}

func TestChildThatKnowsOnlyTheHandshake(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"handshake only", "deaf to the new revision"} {
		if got := call(t, newPool(t, mcp.Options{ConnectTimeout: 4 * time.Second}), childServer(role), "echo", "{}"); got != "{}" {
			t.Errorf("%s: echo = %s", role, got)
		}
	}
}

func TestChildThatCannotStart(t *testing.T) {
	var log bytes.Buffer
	pool := newPool(t, mcp.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	s := childServer("broken")
	s.Env["API_KEY"] = "sk-12345"
	_, err := pool.List(t.Context(), s)
	wantError(t, err, `MCP server "child"`)
	s.Command = "no-such-program"
	_, err = pool.List(t.Context(), s)
	wantError(t, err, "not found")
	s.Guarded = true
	_, err = pool.List(t.Context(), s)
	wantError(t, err, "only the operator")
	if pool.Close(); !strings.Contains(log.String(), "bad key [redacted]") {
		t.Errorf("log: %s", &log)
	}
}

func TestCloseKillsAStubbornFamily(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no process groups")
	}
	witness, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer witness.Close()
	s, pool := childServer("stubborn"), newPool(t, mcp.Options{StopGrace: 20 * time.Millisecond})
	s.Env["WITNESS"] = witness.Addr().String()
	call(t, pool, s, "pid", "")
	var family [2]net.Conn
	for i := range family {
		if family[i], err = witness.Accept(); err != nil {
			t.Fatal(err)
		}
		defer family[i].Close()
	}
	pool.Close()
	for _, socket := range family {
		_ = socket.SetDeadline(time.Now().Add(time.Minute))
		if _, err := socket.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("a process is still running")
		}
	}
}
