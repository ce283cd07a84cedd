package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/base/words"
	"github.com/errand/errand/internal/builtin/mcp/registry"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/pace"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// maxFailures is how often in a row a turn may fail on something that is neither
// the model nor an outage of the store, before its user is told so.
const maxFailures = 4

// Settings are what the program chose. Every default is filled in.
type Settings struct {
	// Default is the profile of Config. Prepare, unless it is nil, picks another for a turn.
	Default errandtype.Profile
	Prepare func(ctx context.Context, m *inbox.Message, text string) (errandtype.Profile, error)
	// Trusted, unless it is nil, is a provider that runs none of the program's code, has a timeout, and returns when its context ends.
	Trusted model.Provider
	// Prompt, unless it is nil, gives the system prompt where the profile has none.
	Prompt    func(ctx context.Context, address chat.Address) (string, error)
	Subagents map[string]errandtype.Subagent
	Listening errandtype.Inbox
	// CheckReply, which may be nil, returns what may be shown of a model's text.
	CheckReply func(ctx context.Context, scope *tool.Scope, text string) (string, error)

	Zone             *time.Location
	DailyTokens      int // or 0
	UnattendedTokens int
	SubagentDepth    int
	Streaming        bool
	Compression      Compression
	Voice            words.Voice
	Notice           func(address chat.Address, reason errandtype.Reason) string                       // or nil
	OnPartial        func(ctx context.Context, scope *tool.Scope, key string, p deliver.Partial) error // or nil
}

// A Runner runs every conversation's turns.
type Runner struct {
	Settings
	Store     *store.Store
	Inbox     *inbox.Inbox
	Logs      *journal.Logs
	Tools     *tool.Set
	Gates     *pace.Gates
	Outbox    *deliver.Outbox
	Events    *deliver.Events
	Files     *files.Files
	Waits     *wait.Waits
	Memories  *memory.Memories   // nil when the feature is off
	MCP       *registry.Registry // likewise
	Followers *deliver.Followers
	Index     *index.Index
	Telemetry *telemetry.Telemetry
	Logger    *slog.Logger

	chores chores
	// Decoders holds, by inbox.Message.Type, a func(json string) error for each type that AskFor has
	// asked for in this process. A type may refuse what its schema lets through, as a time does.
	Decoders sync.Map

	drafts   sync.Map    // turn id to *draft
	answered atomic.Bool // the default provider has answered since the start
}

// Work is the worker of a conversation's inbox.
func (r *Runner) Work(c *queue.Claim, first *queue.Item) error {
	return c.Each(first, func(item *queue.Item, _ bool) (more bool, err error) {
		t, err := r.open(c, item)
		if c.Failures >= maxFailures && !errors.Is(err, queue.ErrUnknown) && !errors.Is(err, errandtype.ErrUnavailable) {
			return r.giveUp(c, item, t)
		}
		if err != nil {
			return false, err
		}
		var span *telemetry.Span
		t.ctx, span = r.Telemetry.Turn(t.ctx, t.msg.Trace, t.msg.Chat.Platform, t.place.Key)
		t.scope.Trace = r.Telemetry.Parent(t.ctx)
		defer func() { t.close(span, err) }()
		err = t.run()
		return t.more, err
	})
}

func (r *Runner) open(c *queue.Claim, item *queue.Item) (*turn, error) {
	opening, err := r.Inbox.Open(c.Ctx, item)
	if err != nil {
		return nil, err
	}
	msg, settings := opening.Message, opening.Settings
	t := &turn{Runner: r, ctx: c.Ctx, claim: c, item: item, msg: msg, place: opening.Place, debug: settings.Debug != 0}
	if msg.Fresh {
		t.log = journal.Blank(t.place, opening.Head)
	} else {
		t.log, err = r.Logs.Take(c.Ctx, t.place, opening.Head)
	}
	if errors.Is(err, errandtype.ErrDamaged) { // which is no outage to wait out
		return nil, fmt.Errorf("%w: the log cannot be read", errandtype.ErrDamaged)
	}
	if err != nil {
		return nil, err
	}
	if settings.Staffed != 0 && t.place.Parent == "" {
		takeover, err := r.Waits.TakeoverOf(c.Ctx, msg.Chat)
		if err != nil {
			return nil, err
		}
		t.staffed = takeover != nil
	}
	t.scope = &tool.Scope{
		Chat: msg.Chat, UserName: msg.UserName, Meta: msg.Meta, Zone: settings.Location(msg.Zone, r.Zone), Version: settings.Version,
		Conversation: t.place.Key, Turn: msg.Turn, Fence: c.Fence(item),
	}
	if firing := t.firing(); firing != nil {
		t.scope.Task, t.scope.Description, t.scope.Generation = firing.Task, msg.Text, firing.Generation
		if msg.Within != nil {
			t.scope.Description = msg.Within.Task
		}
	}
	return t, nil
}

// giveUp ends a turn that keeps failing, with as much of the usual ending as
// still works. t is nil if its log cannot even be read.
func (r *Runner) giveUp(c *queue.Claim, item *queue.Item, t *turn) (more bool, err error) {
	if t != nil && c.Failures == maxFailures {
		if t.log.Turn.ID != t.msg.Turn { // its text may be what the store refuses
			t.add(&journal.Entry{Kind: journal.Input, Author: journal.BySystem, Header: t.header("From the system"), Text: "A message was lost."})
		}
		err := t.fail(errandtype.ReasonInternal, c.Failure)
		return t.more, err
	}
	r.Logger.Error("errand: a turn was given up", "lane", c.Key, guard.Attr(c.Failure))
	w := c.Begin()
	if msg, err := inbox.Decode(item); err == nil {
		t = &turn{Runner: r, ctx: c.Ctx, claim: c, item: item, msg: msg, place: msg.Place(), scope: &tool.Scope{Chat: msg.Chat, Zone: r.Zone, Meta: msg.Meta, Description: msg.Text}}
		t.log = journal.Blank(t.place, journal.Head{})
		outcome := inbox.Outcome{Text: t.notice(errandtype.ReasonInternal, nil), Failure: failureOf(errandtype.ReasonInternal, c.Failure)}
		if err := t.tell(w, ending{Outcome: outcome}); err != nil {
			return false, err
		}
	}
	return c.Finish(w, item)
}

// close lets go of what the run held, however it ended.
func (t *turn) close(span *telemetry.Span, err error) {
	t.closeDraft()
	if t.outcome == nil {
		if t.over && err == nil {
			t.Logs.Return(t.log)
		}
		span.End(err)
		return
	}
	failure := t.outcome.Failure
	if !t.msg.Standalone {
		t.Logs.Return(t.log)
	}
	if span.WantsContent() {
		if mask, err := memory.Masker(context.WithoutCancel(t.ctx), t.Store, t.msg.Chat.Workspace(), nil); err == nil {
			span.Content("gen_ai.input.messages", telemetry.Messages(model.RoleUser, mask(t.msg.Text)))
			span.Content("gen_ai.output.messages", telemetry.Messages(model.RoleAssistant, mask(t.outcome.Text)))
		}
	}
	if failure != nil {
		err = failure
	}
	span.End(err)
}
