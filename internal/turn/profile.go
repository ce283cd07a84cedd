package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

// choose sets the turn's profile and provider, and returns a new turn's own system prompt.
func (t *turn) choose(resumed bool) (prompt string, err error) {
	recorded := t.log.Turn.Choice
	var picked errandtype.Profile
	switch {
	case t.msg.Within != nil:
		return t.chooseAsSubagent()
	case resumed && recorded != nil:
		t.use(*recorded, nil)
		return "", t.recoverProvider()
	case t.Prepare != nil:
		picked, err = t.pick()
	}
	if err == nil && !resumed {
		prompt, err = t.ownPrompt(picked)
	}
	if err != nil {
		return "", err
	}
	t.use(overlay(overlay(journal.Choice{}, t.Default), picked), picked.Provider)
	t.profile.OwnProvider = picked.Provider != nil
	if !resumed && (t.Prepare != nil || t.log.Turn.Unprepared) {
		t.add(&journal.Entry{Kind: journal.Chosen, Choice: new(t.profile)})
	}
	return prompt, nil
}

func (t *turn) use(profile journal.Choice, provider model.Provider) {
	t.profile, t.provider, t.scope.Rights = profile, provider, profile.Rights
	if provider == nil {
		t.provider = t.Default.Provider
	}
}

// overlay returns base with the fields that p sets. Tools can only be narrowed.
func overlay(base journal.Choice, p errandtype.Profile) journal.Choice {
	g := p.Generation
	base.Model, base.SummaryModel = cmp.Or(strings.TrimSpace(p.Model), base.Model), cmp.Or(strings.TrimSpace(p.SummaryModel), base.SummaryModel)
	base.Settings = model.Settings{
		MaxOutputTokens: cmp.Or(g.MaxOutputTokens, base.Settings.MaxOutputTokens), Temperature: cmp.Or(g.Temperature, base.Settings.Temperature),
		ReasoningEffort: cmp.Or(g.ReasoningEffort, base.Settings.ReasoningEffort), WebSearch: g.WebSearch || base.Settings.WebSearch,
	}
	base.Rights = without(tool.Rights(base.Rights).Narrow(slices.Clone(p.Tools)), p.ExcludeTools)
	base.MaxSteps, base.Account, base.Budget = cmp.Or(p.MaxSteps, base.MaxSteps), cmp.Or(p.Account, base.Account), cmp.Or(p.Budget, base.Budget)
	base.Context = strings.ToValidUTF8(p.Context, "\uFFFD")
	return base
}

func without(rights tool.Rights, excluded []string) tool.Rights {
	if len(excluded) == 0 {
		return rights
	}
	patterns := []string{"*", "*/*"}
	for _, name := range excluded {
		patterns = append(patterns, "!"+name)
	}
	return rights.Narrow(patterns)
}

// renewContext asks for the turn's own context again, after more messages have joined it.
// The rest of the profile stays, and so does the old context if the program fails.
func (t *turn) renewContext() {
	if t.Prepare == nil {
		return
	}
	picked, err := t.pick()
	if err != nil {
		t.Logger.Warn("errand: a steered turn keeps its first context", guard.Attr(err))
		return
	}
	if renewed := overlay(t.profile, picked).Context; renewed != t.profile.Context {
		t.profile.Context = renewed
		t.add(&journal.Entry{Kind: journal.Chosen, Choice: new(t.profile)})
	}
}

func (t *turn) ownPrompt(picked errandtype.Profile) (string, error) {
	if picked.SystemPrompt != "" || t.Prompt == nil {
		return cmp.Or(picked.SystemPrompt, t.Default.SystemPrompt), nil
	}
	return callProgram(t, func(ctx context.Context) (string, error) { return t.Prompt(ctx, t.msg.Chat) })
}

var errNoProvider = &deliver.Refusal{Permanent: true, Err: errors.New("the turn began with a provider from Config.Prepare, which now gives none")}

// recoverProvider asks the program again for a provider that it had chosen. The
// default must never stand in, or another account would pay.
func (t *turn) recoverProvider() error {
	if !t.profile.OwnProvider {
		return nil
	}
	var picked errandtype.Profile
	var err error
	if t.Prepare != nil {
		picked, err = t.pick()
	}
	if err == nil && picked.Provider == nil {
		return programError{errNoProvider}
	}
	t.provider = picked.Provider
	return err
}

// Rights returns the tools that a turn for m would have.
func (r *Runner) Rights(ctx context.Context, m *inbox.Message) (tool.Rights, error) {
	if r.Prepare == nil {
		return nil, nil
	}
	picked, err := (&turn{Runner: r, ctx: ctx, msg: m, log: &journal.Log{}}).pick()
	return overlay(journal.Choice{}, picked).Rights, err
}
