package errand

import (
	"context"
	"fmt"
	"iter"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/turn"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace/usage"
	"github.com/errand/errand/model"
)

// A Profile says how a turn runs: SystemPrompt, Provider, Model, SummaryModel,
// Generation, Tools, ExcludeTools, MaxSteps, the Account that pays and its Budget, and Context
// for this turn alone. [errandtype.Profile] describes each.
type Profile = errandtype.Profile

// A Budget bounds an account's tokens, by DailyTokens and MonthlyTokens.
type Budget = errandtype.Budget

// A Subagent is a Name, a Description and a Profile, offered to the model as a tool
// that takes a task. With Background its report comes in a later turn.
type Subagent = errandtype.Subagent

// Inbox says whether messages that follow each other closely share a turn: by
// Steer, or by Gather and GatherAtMost. [errandtype.Inbox] describes each.
type Inbox = errandtype.Inbox

// TurnInfo is what [Config.Prepare] knows of a turn.
type TurnInfo struct {
	// Chat's UserID is the sender, in a group too.
	Chat
	UserName string
	Meta     map[string]string // must not be changed
	// Text is what the user wrote that the turn answers, or the description of the task
	// that fired. It is empty where something else began the turn, such as an approval.
	Text string
	// TaskID is that of the task that fired, if one did.
	TaskID string
	// Standalone is that of the message. Such a turn often wants no tools.
	Standalone bool
}

// AccountUsage is the tokens of an Account with one Model on one Date.
type AccountUsage = errandtype.AccountUsage

// AccountUsage yields an account's tokens, by day and model, from the day of since
// on. For the account "" it yields those of every account.
func (a *Agent) AccountUsage(ctx context.Context, account string, since time.Time) iter.Seq2[AccountUsage, error] {
	return usage.OfAccounts(ctx, a.engine.Store, account, since)
}

func (c *Config) defaultProfile() Profile {
	return Profile{
		SystemPrompt: c.SystemPrompt, Provider: c.Provider, Model: c.Model, SummaryModel: c.Compression.SummaryModel,
		Generation: c.Generation, MaxSteps: c.MaxSteps, Account: c.Account, Budget: c.Budget,
	}
}

// prepare returns Config.Prepare as a turn calls it, or nil.
func (c *Config) prepare() func(context.Context, *inbox.Message, string) (Profile, error) {
	if c.Prepare == nil {
		return nil
	}
	return func(ctx context.Context, m *inbox.Message, text string) (Profile, error) {
		info := TurnInfo{Chat: Chat(m.Chat), UserName: m.UserName, Meta: m.Meta, Text: text, Standalone: m.Standalone}
		if m.Firing != nil {
			info.TaskID = m.Firing.Task
		} else if m.Within != nil && m.Within.Firing != nil {
			info.TaskID = m.Within.Firing.Task
		}
		profile, err := c.Prepare(ctx, info)
		if err != nil {
			return profile, err
		}
		var mistakes problems
		c.checkProfile(&mistakes, "Prepare's Profile.", profile)
		if err := mistakes.err(); err != nil {
			return profile, Permanent(err)
		}
		return profile, nil
	}
}

// checkProfile reports the mistakes in a profile, whose fields' names follow prefix.
func (c *Config) checkProfile(p *problems, prefix string, profile Profile) {
	const negative = "it must not be negative"
	g, provider := profile.Generation, reflect.ValueOf(profile.Provider)
	p.check(provider.Kind() != reflect.Pointer || !provider.IsNil(), prefix+"Provider", "it is a nil pointer; its New must have returned an error")
	p.check(profile.MaxSteps >= 0, prefix+"MaxSteps", negative)
	p.check(g.MaxOutputTokens >= 0, prefix+"Generation.MaxOutputTokens", negative)
	p.check(g.Temperature == nil || *g.Temperature >= 0, prefix+"Generation.Temperature", "it must be 0 or more")
	if g.WebSearch || c.Generation.WebSearch && profile.Provider != nil {
		searcher := profile.Provider
		if searcher == nil {
			searcher = c.Provider
		}
		p.check(model.CanSearch(searcher), prefix+"Generation.WebSearch", "this provider has no web search; those of model/openai and model/anthropic have")
	}
	p.check(len(profile.Account) <= 256 && utf8.ValidString(profile.Account), prefix+"Account", "it must be at most 256 bytes of UTF-8")
	p.check(profile.Budget.DailyTokens >= 0 && profile.Budget.MonthlyTokens >= 0, prefix+"Budget", negative)
	p.check(profile.Budget == Budget{} || profile.Account+c.Account != "", prefix+"Budget", "it needs an Account")
	p.check(len(profile.Context) <= c.Limits.MessageBytes, prefix+"Context", "it is longer than Limits.MessageBytes")
	for _, pattern := range slices.Concat(profile.Tools, profile.ExcludeTools) {
		if _, err := path.Match(pattern, ""); err != nil {
			p.add(prefix+"Tools", fmt.Errorf("%q: %w", pattern, err))
		}
	}
}

// addSubagents offers each sub-agent as a tool.
func (a *Agent) addSubagents(cfg *Config, p *problems) {
	runner := a.engine.Runner
	runner.Subagents = map[string]Subagent{}
	for i, sub := range cfg.Subagents {
		runner.Subagents[sub.Name], a.traits[sub.Name] = sub, Call{Subagent: true}
		p.add(fmt.Sprintf("Subagents[%d]", i), runner.Tools.Add(turn.SubagentTool(sub), true))
	}
	for i, sub := range cfg.Subagents {
		prefix := fmt.Sprintf("Subagents[%d].Profile.", i)
		cfg.checkProfile(p, prefix, sub.Profile)
		p.check(sub.Profile.Account == "" && sub.Profile.Budget == Budget{}, prefix+"Account", "a sub-agent always has its parent's account and budget")
		for n, name := range slices.Concat(sub.Profile.Tools, sub.Profile.ExcludeTools) {
			field := "Tools"
			if n >= len(sub.Profile.Tools) {
				field = "ExcludeTools"
			}
			known := strings.ContainsAny(name, "/*") || runner.Tools.Offered(tool.Rights{{name}}).Tools != nil
			p.check(known, prefix+field, fmt.Sprintf("no tool is named %q", name))
		}
	}
}
