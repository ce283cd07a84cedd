package errand

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/when"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/command"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace"
)

// CommandConfig says which slash commands a message can hold. Text that names
// no command is an ordinary message.
type CommandConfig struct {
	// Off turns the built-in commands off. /approve and /deny stay while a tool needs approval.
	Off bool
	// Without names single built-in commands to turn off, such as "debug".
	Without []string
	// Custom are the program's own. One replaces the built-in of its name.
	Custom []Command
	// Authorize says whether a sender may use /debug, in any chat; and whether a member
	// of a group may use /reset, /install, /uninstall or a Guarded command there. The default is no.
	Authorize func(ctx context.Context, chat Chat, command string) bool
}

// A Command is a slash command of the program's own.
type Command struct {
	Name        string // without the slash: 1 to 32 of a-z, 0-9 and _
	Description string
	Guarded     bool // see CommandConfig.Authorize
	// Run is called within HandleMessage, and returns the reply. After a crash it
	// may run again. Its error is logged, and the user is told that it failed.
	Run func(ctx context.Context, hc *HookContext, args string) (string, error)
}

// CommandInfo describes a command, for a menu.
type CommandInfo struct{ Name, Description string }

// ToolInfo describes a tool by its Name and Description. Server is set for the tool of an MCP server.
type ToolInfo = errandtype.ToolInfo

// Commands does from Go what the slash commands do, with no reply and no check
// of who asks. The methods work even when the slash commands are off.
type Commands struct{ agent *Agent }

// Commands returns the agent's commands.
func (a *Agent) Commands() Commands { return Commands{a} }

// List returns the slash commands that the agent answers.
func (c Commands) List() (list []CommandInfo) {
	for _, cmd := range c.agent.engine.Intake.Commands.Commands {
		if !cmd.Hidden {
			list = append(list, CommandInfo{cmd.Name, c.agent.engine.Intake.Commands.Describe(chat.Address{}, cmd)})
		}
	}
	return list
}

// Reset ends the workspace's turns at once, and erases its conversations,
// waiting messages, memories, files, tasks, approvals, MCP servers and settings.
// Staff keep a conversation that they have taken over.
func (c Commands) Reset(ctx context.Context, chat Chat) error {
	return c.agent.change(ctx, chat, func(w *store.Write) error { c.agent.engine.Builtins.Reset(w); return nil })
}

// New has the chat's conversation start again, after the messages that are waiting.
func (c Commands) New(ctx context.Context, chat Chat) error {
	return c.agent.change(ctx, chat, func(w *store.Write) error {
		c.agent.engine.Inbox.Push(w, &inbox.Message{Chat: chat.address(), Fresh: true})
		return nil
	})
}

// Stop cancels the chat's running turn and its sub-agents, as if its user had, and
// reports whether there were any. Messages that are waiting still run. In a group, a
// Chat with a UserID leaves the background sub-agents of other members running.
func (c Commands) Stop(ctx context.Context, chat Chat) (stopped bool, err error) {
	return c.agent.stop(ctx, chat, queue.ByUser, nil)
}

// stop stops the chat's running turn, but with only set just while that is the one.
func (a *Agent) stop(ctx context.Context, chat Chat, by queue.Stopper, only *inbox.Current) (stopped bool, err error) {
	err = a.change(ctx, chat, func(w *store.Write) error {
		if only != nil {
			a.engine.Lanes.RequireUnstopped(w, queue.Inbox.Key(only.Place().Key), only.Item, wait.ErrIdle)
		}
		return a.engine.Waits.Stop(ctx, w, chat.address(), by)
	})
	if errors.Is(err, wait.ErrIdle) {
		return false, nil
	}
	return err == nil, err
}

// SetDebug shows or hides a trace of tool calls in the workspace's chats.
func (c Commands) SetDebug(ctx context.Context, chat Chat, on bool) error {
	return c.agent.change(ctx, chat, func(w *store.Write) error { workspace.SetDebug(w, on); return nil })
}

// SetTimezone sets the workspace's IANA time zone.
func (c Commands) SetTimezone(ctx context.Context, chat Chat, name string) error {
	zone, err := when.Zone(name)
	if err != nil {
		return err
	}
	return c.agent.change(ctx, chat, func(w *store.Write) error { workspace.SetZone(w, zone.String()); return nil })
}

// Tools lists the tools that the model can call in a chat, in a turn whose message has no Meta.
func (c Commands) Tools(ctx context.Context, chat Chat) ([]ToolInfo, error) {
	if _, err := chat.workspace(); err != nil {
		return nil, err
	}
	return c.agent.engine.Builtins.ListTools(ctx, &inbox.Message{Chat: chat.address()})
}

// Install adds an MCP server to the workspace, and returns its name. token, a bearer
// token, may be empty. If the user must sign in first, the error is a [*SignInError] with the link.
func (c Commands) Install(ctx context.Context, chat Chat, url, token string) (name string, err error) {
	return c.agent.install(ctx, chat, url, token)
}

// Uninstall removes one of the workspace's MCP servers.
func (c Commands) Uninstall(ctx context.Context, chat Chat, name string) error {
	return c.agent.change(ctx, chat, func(w *store.Write) error { c.agent.engine.Servers.Uninstall(w, name); return nil })
}

func (a *Agent) commandSet(cfg *Config, builtins *command.Builtins, p *problems) *command.Set {
	set := &command.Set{Voice: a.voice}
	if authorize := cfg.Commands.Authorize; authorize != nil {
		set.Authorize = func(ctx context.Context, address chat.Address, name string) bool {
			return authorize(ctx, Chat(address), name)
		}
	}
	if isStaff := cfg.IsStaff; isStaff != nil {
		builtins.IsStaff = func(ctx context.Context, address chat.Address) bool { return isStaff(ctx, Chat(address)) }
	}
	set.Commands = append(builtins.General(), &command.Command{Name: "help", Description: "List the commands", Run: set.Help})
	for i, name := range cfg.Commands.Without {
		p.check(set.Remove(commandName(name)), fmt.Sprintf("Commands.Without[%d]", i), fmt.Sprintf("%q is no built-in command that can be turned off", name))
	}
	if cfg.Commands.Off {
		set.Commands = nil
	}
	if builtins.Servers.Gated() || slices.ContainsFunc(cfg.Tools, func(t Tool) bool { return t.Approval != nil }) {
		set.Commands = append(set.Commands, builtins.Deciding()...)
	}
	taken := map[string]bool{}
	for i, custom := range cfg.Commands.Custom {
		field, c := fmt.Sprintf("Commands.Custom[%d]", i), a.internalCommand(custom)
		p.check(custom.Run != nil, field+".Run", "it is nil")
		p.check(!taken[c.Name], field+".Name", "it is another custom command's")
		p.add(field, set.Add(c))
		taken[c.Name] = true
	}
	return set
}

func commandName(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "/"))
}

func (a *Agent) internalCommand(c Command) *command.Command {
	return &command.Command{
		Name: commandName(c.Name), Description: c.Description, Guarded: c.Guarded,
		Run: func(ctx context.Context, r *command.Request) (*words.Phrase, error) {
			scope, err := a.scopeOf(ctx, Chat(r.Message.Chat), r.Message.Zone)
			if err == nil {
				scope.Fence, err = deliver.Fence(ctx, a.engine.Store, scope.Chat)
			}
			if err != nil {
				return nil, err
			}
			scope.UserName, scope.Meta = r.Message.UserName, r.Message.Meta
			reply, err := c.Run(ctx, a.hookContext(scope, r.Key), r.Args)
			if err != nil {
				a.engine.Logger.Error("errand: a command failed", "command", c.Name, "error", err)
				return nil, command.ErrFailed
			}
			return words.Verbatim(strings.TrimSpace(reply)), nil
		},
	}
}
