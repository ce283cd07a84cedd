package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/base/when"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/mcp/registry"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace"
)

// Builtins holds what the built-in commands act on.
type Builtins struct {
	Store    *store.Store
	Inbox    *inbox.Inbox
	Waits    *wait.Waits
	Servers  *registry.Registry
	Holdings *workspace.Holdings
	Tools    *tool.Set
	Voice    words.Voice
	Zone     *time.Location

	MCP, Installing bool
	// Rights returns the tools that a turn for a message would have.
	Rights func(ctx context.Context, m *inbox.Message) (tool.Rights, error)
	// IsStaff may be nil.
	IsStaff func(ctx context.Context, address chat.Address) bool
}

// General returns the commands that the program can turn off, less /help.
func (b *Builtins) General() []*Command {
	return []*Command{
		{Name: "new", Description: "Start a fresh conversation", Run: b.fresh},
		{Name: "stop", Description: "Stop the answer in progress", Run: b.stop},
		{Name: "reset", Description: "Erase all conversations, memories, files and tasks", Guarded: true, Run: b.reset},
		{Name: "timezone", Usage: "[ZONE]", Description: "Show or set your time zone", Run: b.timezone},
		{Name: "tools", Description: "List the tools", Run: b.tools},
		{Name: "debug", Description: "Show or hide tool calls", Restricted: true, Hidden: true, Run: b.debug},
		{Name: "install", Usage: "URL [TOKEN]", Description: "Add an MCP server", Guarded: true, Sensitive: true, Hidden: !b.Installing && !b.Servers.Personal(), Run: b.InstallServer},
		{Name: "uninstall", Usage: "NAME", Description: "Remove an MCP server", Guarded: true, Hidden: !b.Installing && !b.Servers.Personal(), Run: b.UninstallServer},
	}
}

func (b *Builtins) fresh(_ context.Context, r *Request) (*words.Phrase, error) {
	if r.Args != "" { // as in "/new york is lovely"
		return nil, words.New("new.usage", "Nothing was done: send /new on its own.")
	}
	r.Message.Fresh, r.Message.Text, r.Queued = true, b.Voice.Say(r.Message.Chat, words.New("new.done", "Started a fresh conversation.")), true
	b.Inbox.Push(r.Write, r.Message)
	return nil, nil
}

func (b *Builtins) stop(ctx context.Context, r *Request) (*words.Phrase, error) {
	return words.New("stop.done", "Stopped."), b.Waits.Stop(ctx, r.Write, r.Message.Chat, queue.ByUser)
}

// Reset adds to w the statements that empty its workspace. Staff keep the conversations that they have.
func (b *Builtins) Reset(w *store.Write) {
	b.Holdings.Reset(w)
	wait.MarkStaffed(w)
}

func (b *Builtins) reset(_ context.Context, r *Request) (*words.Phrase, error) {
	if strings.EqualFold(strings.Trim(r.Args, "`.! "), "confirm") {
		b.Reset(r.Write)
		return words.New("reset.done", "Everything is erased: conversations, memories, files, tasks and settings."), nil
	}
	r.Confirm = "/reset confirm"
	if r.Message.Chat.GroupID != "" {
		return words.New("reset.ask_group", "This would erase all of this group's conversations, memories, files, scheduled tasks and settings, for good. "+
			"To do that, send `/reset confirm`. To start only this conversation again, send /new"), nil
	}
	return words.New("reset.ask", "This would erase all your conversations, in every chat, and your memories, files, scheduled tasks and settings, for good. "+
		"To do that, send `/reset confirm`. To start only this conversation again, send /new"), nil
}

func (b *Builtins) timezone(ctx context.Context, r *Request) (*words.Phrase, error) {
	tell := func(key, text string, zone *time.Location) *words.Phrase {
		now := time.Now().In(zone)
		return words.New(key, text, "zone", zone.String(), "day", now.Format("Monday"), "time", now.Format("15:04"))
	}
	if r.Args == "" {
		settings, err := workspace.Load(ctx, b.Store, r.Write.Workspace)
		return tell("timezone.show", "Your time zone is {zone}, where it is {day} {time}. To change it, send for example /timezone Europe/Paris",
			settings.Location(r.Message.Zone, b.Zone)), err
	}
	zone, err := when.Zone(r.Args)
	if err != nil {
		return nil, words.New("timezone.unknown", "{reason}", "reason", sentence(err), "zone", limit.Brief(r.Args, 100))
	}
	workspace.SetZone(r.Write, zone.String())
	return tell("timezone.set", "Your time zone is {zone}, where it is {day} {time}.", zone), nil
}

func (b *Builtins) debug(ctx context.Context, r *Request) (*words.Phrase, error) {
	settings, err := workspace.Load(ctx, b.Store, r.Write.Workspace)
	on := strings.EqualFold(r.Args, "on") || settings.Debug == 0 && !strings.EqualFold(r.Args, "off")
	workspace.SetDebug(r.Write, on)
	if on {
		return words.New("debug.on", "Debug is on: tool calls are shown here."), err
	}
	return words.New("debug.off", "Debug is off."), err
}

// ListTools returns the tools that the model could call in a turn for a message.
func (b *Builtins) ListTools(ctx context.Context, m *inbox.Message) (list []errandtype.ToolInfo, err error) {
	rights, err := b.Rights(ctx, m)
	if err != nil {
		return nil, err
	}
	for _, t := range b.Tools.Offered(rights).Tools {
		list = append(list, errandtype.ToolInfo{Name: t.Name, Description: t.Description})
	}
	if !b.MCP {
		return list, nil
	}
	settings, err := workspace.Load(ctx, b.Store, m.Chat.Workspace())
	if err != nil {
		return nil, err
	}
	servers, err := b.Servers.List(ctx, &tool.Scope{Chat: m.Chat, Version: settings.Version, Rights: rights})
	for _, s := range servers {
		for _, t := range s.Tools {
			list = append(list, errandtype.ToolInfo{Name: t.Name, Description: t.Description, Server: s.Name})
		}
	}
	return list, err
}

func (b *Builtins) tools(ctx context.Context, r *Request) (*words.Phrase, error) {
	list, err := b.ListTools(ctx, r.Message)
	if len(list) == 0 {
		return words.New("tools.none", "There are no tools."), err
	}
	var reply strings.Builder
	server := ""
	for _, t := range list {
		if t.Server != server {
			server = t.Server
			fmt.Fprintf(&reply, "\n%s\n", b.Voice.Say(r.Message.Chat, words.New("tools.server", "From the MCP server `{server}`:", "server", server)))
		}
		fmt.Fprintf(&reply, "- `%s`: %s\n", t.Name, limit.Brief(strings.Join(strings.Fields(t.Description), " "), 120))
	}
	return words.New("tools.list", "{tools}", "tools", strings.TrimSpace(reply.String())), err
}
