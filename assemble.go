package errand

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/telemetry"
	"github.com/errand/errand/internal/base/when"
	"github.com/errand/errand/internal/builtin/artifact"
	"github.com/errand/errand/internal/builtin/command"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/builtin/schedule"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/journal/index"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/intake"
	"github.com/errand/errand/internal/turn/pace"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/internal/workspace/state"
	"github.com/errand/errand/internal/workspace/usage"
	"github.com/errand/errand/model"
)

// assemble builds the engine from a resolved Config, on a store that is not open yet.
func (a *Agent) assemble(cfg *Config, p *problems) {
	observer, err := telemetry.New(cfg.Telemetry.Traces, cfg.Telemetry.Metrics, cfg.Telemetry.Content)
	p.add("Telemetry", err)
	a.voice, a.checks, a.staffIdle = cfg.voice(), cfg.Checks, cfg.Staff.Idle
	a.engine = newEngine(cfg)
	a.assembleDelivery(cfg, observer)
	a.assembleTurns(cfg, observer)
	a.assembleIntake(cfg, observer, p)

	e, s := a.engine, a.engine.Store
	e.Holdings.All = []workspace.Holding{ // the index reads the log as it deletes, so it comes first
		e.Inbox.Holding(), e.Index.Holding(), e.Runner.Logs.Holding(), e.Feeds.Holding(), e.Outbox.Holding(), e.Followers.Holding(),
		memory.Holding(s), e.Files.Holding(), artifact.Holding(s), e.Tasks.Holding(), e.Waits.Holding(), e.Servers.Holding(),
		usage.Holding(s), state.Holding(), workspace.SettingsHolding(s),
	}
	a.env = a.envIn(nil)
	a.addTools(cfg, p)
	a.serveSignIns(cfg, e.Waits.Complete, p)
}

// newEngine makes the parts that store and queue.
func newEngine(cfg *Config) *engine {
	s, limits := store.New(), cfg.Limits
	e := &engine{Store: s, Bus: &queue.Bus{Store: s}, Holdings: &workspace.Holdings{Store: s}, Logger: cfg.Logger, Retention: cfg.Retention}
	e.Lanes = queue.New(s, e.Bus, cfg.Logger, limits.Turns)
	e.Lanes.WorkspaceTurns, e.Lanes.BusyChats = limits.WorkspaceTurns, limits.BusyChats
	e.Inbox = &inbox.Inbox{Store: s, Lanes: e.Lanes, Bus: e.Bus, MaxWaiting: limits.WaitingMessages, Steering: cfg.Inbox.Steer}
	e.Waits = &wait.Waits{Store: s, Inbox: e.Inbox, Alarm: queue.NewAlarm(), MaxOpen: limits.Waits, MaxResultBytes: limits.MessageBytes}
	e.Files = &files.Files{
		Store: s, Bucket: cfg.Bucket, Readers: cfg.Readers, Rooms: files.NewRooms(limits.BytesInFlight), Logger: cfg.Logger,
		MaxBytes: limits.FileBytes, MaxFiles: limits.Files, MaxTotal: limits.WorkspaceBytes,
	}
	e.State = &state.State{Store: s, MaxBytes: limits.FileBytes}
	e.Index = &index.Index{Store: s, Lanes: e.Lanes, Alarm: queue.NewAlarm()}
	e.Servers = cfg.registry(s)
	return e
}

func (a *Agent) assembleDelivery(cfg *Config, observer *telemetry.Telemetry) {
	e, streaming := a.engine, cfg.Streaming
	streams := func() *deliver.Streams {
		return &deliver.Streams{Throttle: streaming.Throttle, MinChars: streaming.MinCharsDelta, MaxChars: streaming.MaxPartialLength, Logger: e.Logger}
	}
	e.Followers, e.Feeds = &deliver.Followers{Bus: e.Bus}, &deliver.Feeds{Store: e.Store, Bus: e.Bus}
	e.Events = &deliver.Events{Hooks: a.eventHooks(cfg.Hooks), Lanes: e.Lanes, Streams: streams(), Timeout: cfg.Limits.ToolTimeout, Logger: e.Logger}
	e.Outbox = &deliver.Outbox{
		Routes: map[string]deliver.Route{}, Store: e.Store, Lanes: e.Lanes, Feeds: e.Feeds, Files: e.Files,
		Streams: streams(), Telemetry: observer, Logger: e.Logger, GiveUp: schedule.Pause,
	}
	for platform, m := range cfg.Messengers {
		e.Outbox.Routes[platform] = a.route(m)
	}
}

func (a *Agent) assembleTurns(cfg *Config, observer *telemetry.Telemetry) {
	e, limits := a.engine, cfg.Limits
	e.Tasks = &schedule.Tasks{
		Store: e.Store, Inbox: e.Inbox, Events: e.Events, Alarm: queue.NewAlarm(), MaxCount: limits.Tasks, MinInterval: limits.TaskInterval,
		Reaches: func(platform string) bool { return cfg.Messengers[platform] != nil || cfg.Hooks.OnRunComplete != nil },
	}
	tools := &tool.Set{
		Store: e.Store, Crew: e.Lanes.Crew, Telemetry: observer, Logger: e.Logger, Timeout: limits.ToolTimeout, MaxResultBytes: limits.ToolResultBytes,
		Masker: func(ctx context.Context, workspace string, calls []model.Call) (func(string) string, error) {
			return memory.Masker(ctx, e.Store, workspace, calls)
		},
	}
	e.Runner = &turn.Runner{
		Settings: a.settings(cfg), Store: e.Store, Inbox: e.Inbox, Logs: journal.NewLogs(e.Store, limits.CacheBytes*3/4), Index: e.Index,
		Tools: tools, Gates: pace.New(observer, e.Logger), Waits: e.Waits, Files: e.Files,
		Outbox: e.Outbox, Events: e.Events, Followers: e.Followers, Telemetry: observer, Logger: e.Logger,
	}
}

func (a *Agent) assembleIntake(cfg *Config, observer *telemetry.Telemetry, p *problems) {
	e := a.engine
	e.Builtins = &command.Builtins{
		Store: e.Store, Inbox: e.Inbox, Waits: e.Waits, Servers: e.Servers, Holdings: e.Holdings, Voice: a.voice,
		Tools: e.Runner.Tools, Rights: e.Runner.Rights, Zone: e.Runner.Zone,
		MCP: !cfg.Features.NoMCP, Installing: !cfg.Features.NoMCP && !cfg.MCP.NoInstall,
	}
	e.Intake = &intake.Intake{
		Store: e.Store, Inbox: e.Inbox, Outbox: e.Outbox, Files: e.Files, Commands: a.commandSet(cfg, e.Builtins, p),
		Telemetry: observer, Logger: e.Logger, MaxBytes: cfg.Limits.MessageBytes, MaxAttachments: cfg.Limits.Attachments,
	}
}

// addTools adds the built-in tools, the program's and the sub-agents.
func (a *Agent) addTools(cfg *Config, p *problems) {
	e, runner, limits := a.engine, a.engine.Runner, cfg.Limits
	var builtin []*tool.Tool
	if !cfg.Features.NoMemory {
		runner.Memories = memory.New(e.Store, e.Events, limits.Memories, limits.MemoryBytes, limits.CacheBytes/8)
		runner.Memories.Recall = a.recall(cfg)
		builtin = runner.Memories.Tools()
	}
	if !cfg.Features.NoArtifacts {
		builtin = append(builtin, artifact.Tool(e.Files, e.Outbox, e.Events))
	}
	if !cfg.Features.NoScheduling {
		builtin = slices.Concat(builtin, e.Tasks.Tools())
	}
	if cfg.Staff.Tool {
		builtin = append(builtin, runner.PersonTool())
	}
	for _, t := range builtin {
		p.add("Features", runner.Tools.Add(t, true))
	}
	if !cfg.Features.NoMCP {
		runner.MCP = e.Servers
		for _, t := range e.Servers.Tools() {
			p.add("Features", runner.Tools.Add(t, false))
		}
	}
	a.traits = map[string]Call{}
	for i, t := range cfg.Tools {
		a.traits[t.Name] = Call{Public: t.Public}
		field := fmt.Sprintf("Tools[%d]", i)
		if t.check(p, field) {
			p.add(field, runner.Tools.Add(a.internalTool(t), true))
		}
	}
	a.addSubagents(cfg, p)
	a.setToolHooks(runner.Tools, cfg.Hooks)
}

func (a *Agent) settings(cfg *Config) turn.Settings {
	zone, _ := when.Zone(cfg.Timezone) // resolve has checked it
	c := cfg.Compression
	s := turn.Settings{
		Default: cfg.defaultProfile(), Prepare: cfg.prepare(), Listening: cfg.Inbox, CheckReply: a.replyCheck(), Zone: zone, Voice: a.voice,
		DailyTokens: cfg.Limits.DailyTokens, UnattendedTokens: cfg.Limits.UnattendedTokens, SubagentDepth: cfg.Limits.SubagentDepth,
		Streaming: cfg.Streaming.Enabled, OnPartial: a.partialHook(cfg.Hooks),
		Compression: turn.Compression{Enabled: c.Enabled, MaxTokens: c.MaxTokens, Preserve: c.PreserveRecentMessages, Prompt: c.SummaryPrompt},
	}
	if prompt := cfg.SystemPromptFunc; prompt != nil {
		s.Prompt = func(ctx context.Context, address chat.Address) (string, error) {
			if address.GroupID != "" {
				address.UserID = ""
			}
			return prompt(ctx, Chat(address))
		}
	}
	if notice := cfg.Notice; notice != nil {
		s.Notice = func(address chat.Address, reason errandtype.Reason) string { return notice(Chat(address), reason) }
	}
	return s
}

// mount adds the channels' routes. ServeMux panics when two of them clash.
func (a *Agent) mount(channels []Channel) error {
	var p problems
	for i, channel := range channels {
		err := guard.Call(func() error { return channel.Mount(a, a.mux) })
		if crash, ok := err.(*guard.Panic); ok { //nolint:errorlint // Call does not wrap it
			err = fmt.Errorf("%v", crash.Value)
		}
		p.add(fmt.Sprintf("Channels[%d]", i), err)
	}
	return p.err()
}
