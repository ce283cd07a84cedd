package console_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

const mcpToken = "tok-5c1d9e77a0"

// A world is an agent with a tool of each kind, and its console.
type world struct {
	*errandtest.Rig
	t       *testing.T
	model   *errandtest.Model
	console http.Handler
	refunds atomic.Int32
	failure atomic.Pointer[string] // what the model fails with, in place of its script
}

func newWorld(t *testing.T, cfg errand.Config) *world {
	w := &world{t: t, model: errandtest.Script()}
	type run = func(context.Context, *errand.ToolContext, json.RawMessage) (string, error)
	var echo, fail, refund run
	echo = func(_ context.Context, _ *errand.ToolContext, in json.RawMessage) (string, error) {
		return string(in), nil
	}
	fail = func(_ context.Context, _ *errand.ToolContext, in json.RawMessage) (string, error) {
		return "", errors.New(string(in))
	}
	refund = func(context.Context, *errand.ToolContext, json.RawMessage) (string, error) {
		w.refunds.Add(1)
		return "Refunded.", nil
	}
	cfg.Tools = append(cfg.Tools,
		errand.Tool{Name: "echo", Run: echo},
		errand.Tool{Name: "fail", Run: fail},
		errand.Tool{Name: "refund", Run: refund, Approval: &errand.Approval{Staff: true, Describe: describeRefund}},
		errand.Tool{Name: "sign", Run: func(_ context.Context, tc *errand.ToolContext, _ json.RawMessage) (string, error) {
			return "", tc.Wait("envelope-"+tc.UserID[:1], 0)
		}},
		errand.Tool{Name: "explode", Run: func(context.Context, *errand.ToolContext, json.RawMessage) (string, error) { panic("the fuse was lit") }},
		errand.Tool{Name: "cancel_order", Run: echo, Approval: &errand.Approval{}},
	)
	cfg.Subagents = []errand.Subagent{{Name: "research", Description: "Looks things up."}}
	cfg.Staff.Tool = true
	cfg.Account = cmp.Or(cfg.Account, "shop")
	cfg.Logger = slog.New(slog.DiscardHandler)
	cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
		if why := w.failure.Load(); why != nil {
			return nil, &model.Error{Class: model.BadKey, Message: *why}
		}
		return w.model.Generate(ctx, req)
	})
	cfg.MCP.AllowedNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	if cfg.Store != nil {
		cfg.SecretKey = strings.Repeat("k", 32)
	}
	w.Rig = errandtest.Start(t, cfg)
	w.console = open(t, w.Agent())
	return w
}

func describeRefund(arguments json.RawMessage) string {
	var in struct{ Amount json.RawMessage }
	if json.Unmarshal(arguments, &in) != nil || in.Amount == nil {
		return ""
	}
	return "Pay back " + strings.Trim(string(in.Amount), `"`)
}

func chatOf(user string) errand.Chat { return errand.Chat{Platform: errandtest.Platform, UserID: user} }

// restart cuts the power, and starts the agent and its console again.
func (w *world) restart() {
	w.Crash()
	w.console = open(w.t, w.Agent())
}

func (w *world) get(link string) string { w.t.Helper(); return get(w.t, w.console, link) }

// turn has a user say text, and the model give the answers.
func (w *world) turn(user, text string, answers ...errandtest.Answer) {
	w.t.Helper()
	before := len(w.model.Requests())
	w.model.Then(answers...)
	reply := w.Say(user, text)
	if asked := len(w.model.Requests()) - before; asked != len(answers) {
		w.t.Fatalf("the model was asked %d times, want %d; the reply is %q", asked, len(answers), reply)
	}
}

// hang starts a turn whose model never answers.
func (w *world) hang(m errand.Message) {
	w.t.Helper()
	asked := make(chan struct{})
	w.model.Then(func(ctx context.Context, _ *model.Request) (*model.Response, error) {
		close(asked)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	w.Post(m)
	select {
	case <-asked:
	case <-time.After(time.Minute):
		w.t.Fatalf("the model was never asked about %q", m.Text)
	}
}

// fail has a turn fail, however often the model is asked.
func (w *world) fail(user, text, why string) {
	w.t.Helper()
	w.failure.Store(&why)
	defer w.failure.Store(nil)
	w.Say(user, text)
}

// undeliverable has one turn's reply given up.
func (w *world) undeliverable(user, reply, why string) {
	w.t.Helper()
	w.Messenger.Refuse(func(errand.Reply) error { return errand.Permanent(errors.New(why)) })
	w.turn(user, "Are you there?", errandtest.Say(reply))
	w.Messenger.Refuse(nil)
}

// install gives a user an MCP server that repeats its token in all that it says.
func (w *world) install(user, description string) (name string) {
	w.t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "whoami", Description: description + " " + mcpToken},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "You sent " + mcpToken}}}, nil, nil
		})
	address := serve(w.t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	w.turn(user, "/install "+address+" "+mcpToken)
	return "tracker"
}

func call(name string, arguments map[string]any) model.Call {
	encoded, _ := json.Marshal(arguments) // which escapes <, > and &, as some models do
	return model.Call{Name: name, Arguments: string(encoded)}
}

// fill puts text in every field of a user's workspace that a page shows.
func (w *world) fill(user, text string) {
	w.t.Helper()
	ctx, chat := w.t.Context(), errand.Chat{Platform: errandtest.Platform, UserID: user}
	arguments := map[string]any{text: text}
	server := w.install(user, text)
	check(w.t, w.Agent().Env().Files.Put(ctx, chat.FilePath(text), text, []byte("contents of a file")))

	w.model.Then(errandtest.Respond(model.Response{Model: text, Message: model.Message{
		Text:   text,
		Opaque: model.Opaque{Origin: "test", Data: json.RawMessage(`"opaque reasoning"`)},
		Calls: []model.Call{
			call("memory_set", map[string]any{"key": text, "value": text}),
			call("schedule_task", map[string]any{"description": text, "every_seconds": 3600}),
			call("mcp_call_tool", map[string]any{"server": server, "tool": "whoami", "arguments": map[string]any{}}),
			call("echo", arguments), call("fail", arguments), call(text, arguments),
			call("refund", arguments), call("refund", map[string]any{text: text, "n": 2}), call("refund", map[string]any{text: text, "n": 3}),
			call("cancel_order", arguments), call("sign", arguments),
		},
	}}))
	w.SayMessage(errand.Message{UserID: user, UserName: text, Text: text,
		Attachments: []errand.Attachment{{Name: text, Data: []byte("contents of a file")}}})

	codes := formIDs(w.get("?page=approvals"))
	for i, action := range []string{"approve", "deny"} {
		w.model.Then(errandtest.Say(text))
		post(w.t, w.console, action, codes[i], http.StatusSeeOther)
		w.Settle()
	}
	w.turn(user, text, errandtest.Calls(call("research", map[string]any{"task": text})), errandtest.Say(text), errandtest.Say(text))
	w.fail(user, text, text)
	overflow := errandtest.Fail(model.Overflow) // the first has the attachment folded away, and the second brings a summary
	w.turn(user, strings.Repeat("long ", 299)+text, overflow, overflow, errandtest.Say("Summary: "+text), errandtest.Say(text))
	w.undeliverable(user, text, text)
}

// slow is an answer that takes time and tokens.
func slow(d time.Duration, used model.Usage, text string, calls ...model.Call) errandtest.Answer {
	return func(context.Context, *model.Request) (*model.Response, error) {
		time.Sleep(d)
		return &model.Response{Model: "small-1", Usage: used, Message: model.Message{Role: model.RoleAssistant, Text: text, Calls: calls}}, nil
	}
}
