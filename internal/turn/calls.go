package turn

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/wait"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

const (
	// maxAttempts keeps a call that kills the process from doing so for ever.
	maxAttempts = 5
	// maxParallel is how many of a step's calls run at once.
	maxParallel = 32
	// defaultWait is how long an approval, or a wait with no expiry of its own, stays open.
	defaultWait = 24 * time.Hour
)

var interrupted = tool.Result{IsError: true, Unknown: true, Text: "Error: the call was interrupted, and its outcome is unknown: " +
	"it may or may not have taken effect. Do not repeat it without checking, or asking the user."}

// runCalls gives each open call of the step its result. Built-in ones run in call order.
func (t *turn) runCalls() error {
	step, cleared := t.log.Turn.Step, t.cleared
	t.cleared = nil
	if cleared == nil {
		return t.resumeCalls(step)
	}
	open := step.Open()
	if len(open) == 1 {
		return t.runCall(step, open[0], cleared[open[0]])
	}
	var running errgroup.Group
	running.SetLimit(maxParallel + 1)
	running.Go(func() (err error) {
		for _, i := range open {
			if err == nil && cleared[i].tool.Builtin {
				err = t.runCall(step, i, cleared[i])
			}
		}
		return err
	})
	for _, i := range open {
		if !cleared[i].tool.Builtin {
			running.Go(func() error { return t.runCall(step, i, cleared[i]) })
		}
	}
	return running.Wait()
}

// resumeCalls clears the open calls that have never started or may start again,
// after the same checks as at first, and reports the others as interrupted.
func (t *turn) resumeCalls(step *journal.Step) error {
	var entries []*journal.Entry
	cleared := make([]clearance, len(step.Calls))
	open := step.Open()
	for _, i := range open {
		call := t.call(step.Calls, t.log.Turn.Steps, i)
		if _, err := t.Tools.Resolve(call.Name, nil); err != nil && step.Attempts == 0 && t.mayBeDeploying() {
			return fmt.Errorf("%w: the tool %s", queue.ErrUnknown, call.Name)
		}
		found, fault := t.Tools.Admit(call)
		if step.Attempts >= maxAttempts || step.Attempts > 0 && (fault != nil || !found.Repeatable(t.ctx, call)) {
			entries = append(entries, resultEntry(i, interrupted))
			continue
		}
		cleared[i] = clearance{found, call}
		if step.Approved() && fault == nil {
			continue
		}
		result, err := t.hold(cleared[i], i, fault, append(step.Recorded(), entries...))
		if err != nil {
			return err
		}
		if result != nil {
			entries = append(entries, result)
		}
	}
	w := t.claim.Begin()
	if len(entries) < len(open) {
		entries, t.cleared = append(entries, &journal.Entry{Kind: journal.Attempt}), cleared
	} else {
		t.trace(w, step.Calls, entries)
	}
	return t.record(w, entries...)
}

// mayBeDeploying reports whether another node may have what this one lacks, as in the middle of a rolling deploy.
func (t *turn) mayBeDeploying() bool {
	return t.Store.Cluster != nil && time.Since(t.item.Created) < 15*time.Minute
}

func (t *turn) runCall(step *journal.Step, i int, c clearance) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	began := time.Now()
	_, err := t.Tools.Run(t.ctx, c.tool, c.call, func(result tool.Result) error {
		took := time.Since(began)
		for {
			e := resultEntry(i, result)
			e.Millis = took.Milliseconds()
			if !result.IsError && (!c.tool.Builtin || len(result.Write.Statements) > 0) {
				e.Effect = journal.WentThrough
			}
			if err := t.recordResult(step, c.call, result, e); !errors.Is(err, wait.ErrTaken) || result.Wait == nil {
				return err
			}
		}
	})
	return err
}

func (t *turn) recordResult(step *journal.Step, call *tool.Call, result tool.Result, e *journal.Entry) error {
	w := t.claim.Begin()
	w.Include(result.Write)
	if sub, ok := t.Subagents[call.Name]; ok && !result.IsError {
		t.delegate(w, e, call, sub)
	}
	if result.Wait != nil {
		if err := t.beginWait(w, e, call.Call, result.Wait); err != nil {
			return err
		}
	}
	for _, image := range result.Images {
		ref, err := t.Files.AttachToResult(t.ctx, w, image)
		if err != nil {
			e.Text += "\n[An image could not be kept.]"
			continue
		}
		e.Files = append(e.Files, ref)
	}
	files.Fit(e.Files)
	t.recording.Lock()
	defer t.recording.Unlock()
	e.Header = t.remarkOnRepeat(call.Call, e.Text)
	if t.debug && len(step.Open()) == 1 {
		t.trace(w, step.Calls, []*journal.Entry{e})
	}
	return t.record(w, e)
}

// beginWait has a call wait for its result, and gives it an interim one in e.
func (t *turn) beginWait(w *store.Write, e *journal.Entry, call model.Call, asked *tool.Wait) error {
	if t.msg.Standalone {
		return tool.Refusal("the call was made, but its result comes later than this turn can wait")
	}
	r := t.waitFor(call, asked.Expires)
	r.Key = asked.Key
	code, early, err := t.Waits.Begin(t.ctx, w, r)
	switch {
	case errors.Is(err, wait.ErrKeyInUse), errors.Is(err, fs.ErrInvalid):
		return tool.Refusal("the call was made, but its result cannot be waited for: " + err.Error())
	case err != nil:
		return err
	case early != nil:
		e.Text = t.reportText(*early)
	default:
		e.Wait, e.Text = code, "The call was made, and its result comes later, in a new message. Until then go on without it, and do not make the call again."
	}
	return nil
}

// waitFor returns the record of a wait for one of this turn's calls.
func (t *turn) waitFor(call model.Call, lifetime time.Duration) wait.Request {
	now, m := time.Now(), t.msg
	if lifetime <= 0 {
		lifetime = defaultWait
	}
	return wait.Request{
		Chat: m.Chat, UserName: m.UserName, Zone: m.Zone, Meta: m.Meta, Trace: t.scope.Trace, Within: m.Within,
		Call: call, Created: now, Expires: now.Add(lifetime),
	}
}

func resultEntry(call int, result tool.Result) *journal.Entry {
	e := &journal.Entry{Kind: journal.Result, Call: call, Text: chat.Defuse(result.Text), IsError: result.IsError, Failure: result.Detail}
	if result.Unknown {
		e.Effect = journal.Unknown
	}
	return e
}
