package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/compress"
	"github.com/errand/errand/internal/turn/pace"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/internal/workspace/usage"
	"github.com/errand/errand/model"
)

const (
	// worthSummarising is how many tokens cost as much to read again after a pause or two as to summarise.
	worthSummarising = 2000
	// summaryWait is how long a reply waits for the summary that keeps it within MaxTokens.
	summaryWait = time.Minute
	// summaryTimeout ends a call that has stalled, so that another can be made.
	summaryTimeout = 5 * time.Minute
)

// A badSummary is the model's failure to write one. It changes nothing.
type badSummary struct{ error }

func (e badSummary) Unwrap() error { return e.error }

// summariseAhead has a summary written after the reply, if a later turn is likely to want it.
func (t *turn) summariseAhead() {
	c := t.Compression
	cut := compress.Cut(t.log.Messages, max(c.Preserve-1, 1)) // the next message is one of those that stay
	old, bulk := t.log.Weigh(cut)
	early := c.MaxTokens / 2 // what the summary leaves out is lost
	if t.canRecall() {
		old, early = old-bulk, worthSummarising
	}
	due := t.leanTokens() > c.nearly() && old >= c.MaxTokens/8 || old >= early && t.log.HasPaused()
	if due && t.maySummarise(cut) {
		t.startSummary(cut, false)
	}
}

// keepBound waits for a summary, as the prompt is over MaxTokens. It does not where
// the recent messages alone are over that, and a summary would save little.
func (t *turn) keepBound() error {
	cut := func() int { return t.before(compress.Cut(t.log.Messages, t.Compression.Preserve)) }
	old, _ := t.log.Weigh(cut())
	if tokens := t.log.Tokens(); old < min(tokens-t.Compression.MaxTokens, tokens/2) || !t.maySummarise(cut()) {
		return nil
	}
	if t.chores.backoffs.get(t.log.Span(cut()).Key()).hangs > 1 { // once may be chance; now it is tried only after the reply
		return nil
	}
	t.context.waited = true
	patience := time.After(summaryWait)
	for {
		adopted, err := t.awaitSummary(cut, patience)
		if _, down := errors.AsType[*pace.Outage](err); down {
			return nil
		}
		if !adopted || err != nil || t.log.Tokens() <= t.Compression.MaxTokens {
			return err
		}
	}
}

// awaitSummary adds a summary to the log, and reports whether it could. It prefers
// one that is ready or under way to a new one of the messages before cut. With
// patience, which may be nil, it gives up in time, and at once if another turn has.
func (t *turn) awaitSummary(cut func() int, patience <-chan time.Time) (bool, error) {
	for own := false; ; {
		if adopted, err := t.adoptSummary(); adopted || err != nil || own || cut() == 0 {
			return adopted, err
		}
		var c *chore
		c, own = t.startSummary(cut(), true)
		if patience != nil && c.late.Load() {
			return false, nil
		}
		select {
		case <-c.done:
		case <-patience:
			c.late.Store(true)
			return false, nil
		case <-t.ctx.Done():
			return false, t.ctx.Err()
		}
		if _, bad := errors.AsType[badSummary](c.err); bad {
			t.waste(nil, "summary: "+c.err.Error())
			return false, nil
		}
		if own && c.err != nil {
			return false, c.err
		}
	}
}

// adoptSummary adds the pending summary to the log, and reports whether there was one.
func (t *turn) adoptSummary() (bool, error) {
	if t.before(len(t.log.Messages)) == 0 {
		return false, nil
	}
	span := t.log.Span(1)
	summary, err := span.Pending(t.ctx, t.Store)
	if summary == nil || err != nil {
		return false, err
	}
	mask, err := memory.Masker(t.ctx, t.Store, t.msg.Chat.Workspace(), nil) // a secret may be newer than the summary
	if err != nil {
		return false, err
	}
	summary.Text = mask(summary.Text)
	system := t.log.System
	if t.hasMemories() { // the calls that changed them may be among what is summarised
		system, _ = memory.Split(system)
		system, err = t.withMemories(system)
	}
	if err != nil {
		return false, err
	}
	w := t.claim.Begin()
	span.Spend(w)
	return true, t.record(w, summary, &journal.Entry{Kind: journal.Prompt, Text: system, Tools: t.log.Tools})
}

// startSummary starts a pending summary of the messages before cut.
func (t *turn) startSummary(cut int, urgent bool) (c *chore, started bool) {
	span, before := t.log.Span(cut), t.log.Summary
	messages := slices.Clone(t.log.Messages[:cut])
	for i := range messages {
		messages[i].Text += files.Notes(t.log.Files(i), files.Older)
	}
	half, last, brief := t.log.Seq(cut/2), t.log.Last(), t.canRecall()
	return t.startChore("summary "+span.Key(), urgent, func(aside *turn) error {
		pending, err := span.Pending(aside.ctx, aside.Store)
		if err != nil || pending != nil && (urgent || pending.Floor > half) { // that one will do
			return err
		}
		began := time.Now()
		err = aside.summarise(span, before, messages, brief)
		if err != nil {
			aside.chores.backoffs.failed(span.Key(), last, time.Since(began) > summaryWait)
		}
		return err
	})
}

// summarise writes the summary that follows from the one before and messages. With
// brief it reads only the start of a large result.
func (t *turn) summarise(span journal.Span, before string, messages []model.Message, brief bool) error {
	// The summary joins the system prompt, which must hold no secret.
	mask, err := memory.Masker(t.ctx, t.Store, t.msg.Chat.Workspace(), nil)
	if err != nil {
		return err
	}
	var transcript strings.Builder
	for _, m := range messages {
		if brief && m.Role == model.RoleTool {
			m.Text = limit.Brief(mask(m.Text), journal.Bulky)
		}
		compress.Describe(&transcript, &m, mask)
	}
	began := time.Now()
	summary := &journal.Entry{Model: cmp.Or(t.profile.SummaryModel, t.profile.Model)}
	var halted error // by something other than a refusal
	summary.Text, err = compress.Summarize(t.Compression.Prompt, mask(before), transcript.String(), func(prompt string) (string, error) {
		req := &model.Request{Model: summary.Model, Messages: []model.Message{{Role: model.RoleUser, Text: prompt}}, Meta: t.msg.Meta}
		resp, err := t.generate(t.ctx, req.Model, func(ctx context.Context) (*model.Response, error) { return t.attemptSummary(ctx, span, req) })
		if err == nil {
			summary.Passed = summary.Passed.Add(resp.Usage)
			err = t.charge(span, req.Model, resp.Usage)
		}
		if _, down := errors.AsType[*pace.Outage](err); down || model.ClassOf(err) == "" {
			halted = err
		}
		if err != nil {
			return "", err
		}
		if resp.Stop != model.StopDone {
			return "", fmt.Errorf("the summary ended early: %s", resp.Stop)
		}
		return strings.ToValidUTF8(resp.Message.Text, "\uFFFD"), nil
	})
	if err != nil {
		return cmp.Or(halted, error(badSummary{err}))
	}
	summary.Millis = time.Since(began).Milliseconds()
	w := t.within(span)
	span.Keep(w, summary)
	return t.Store.Commit(t.ctx, w)
}

// attemptSummary sends nothing that has been erased while the call waited for its provider.
func (t *turn) attemptSummary(ctx context.Context, span journal.Span, req *model.Request) (*model.Response, error) {
	if err := span.Check(ctx, t.Store); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, summaryTimeout, &model.Error{Class: providerFailed, Err: context.DeadlineExceeded})
	defer cancel()
	return t.attempt(ctx, req)
}

// charge counts a summary's tokens at once, as it may never enter the log. It fails once the span is erased.
func (t *turn) charge(span journal.Span, modelName string, used model.Usage) error {
	c := usage.Charge{Usage: used, Account: t.profile.Account, Model: modelName}
	if t.firing() != nil {
		c.Unattended = used.Total()
	}
	w := t.within(span)
	usage.Record(w, c)
	return t.Store.Commit(t.ctx, w)
}

func (t *turn) within(span journal.Span) *store.Write {
	w := &store.Write{Workspace: t.msg.Chat.Workspace()}
	span.Fence(w)
	return w
}
