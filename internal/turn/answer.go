package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/turn/pace"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/model"
)

const (
	// noReply is how a firing says that it has nothing to report.
	noReply = "NO_REPLY"
	marks   = "[\\s\"'`*\\[\\]()<>/.!]*"
	// maxRejections is how often an answer of the wrong form is asked for again.
	maxRejections = 2
	checkTimeout  = time.Minute
)

var (
	errNothingLeft = errors.New("the check left nothing of the text")
	errEmpty       = errors.New("the model gave an empty answer twice")
	// silence matches an answer that opens with the word on a line of its own, or else the word at an
	// answer's end. It allows for the marks that models put round it.
	silence     = regexp.MustCompile("(?s)^" + marks + "(?i:no[_ ]reply)" + marks + "(?:\n.*)?$|\\s[\"'`*\\[(<]*" + noReply + marks + "$")
	stopReasons = map[model.Stop]errandtype.Reason{
		model.StopLength: errandtype.ReasonCut, model.StopRefusal: errandtype.ReasonRefused, model.StopFiltered: errandtype.ReasonFiltered,
	}
)

// callModel gets the model's next answer, and records it.
func (t *turn) callModel() error {
	began := time.Now()
	if notBefore := t.log.Turn.NotBefore; began.Before(notBefore) {
		return t.parkInTrouble(notBefore)
	}
	resp, err := t.answer(false)
	if err == nil && isEmpty(&resp.Message) && resp.Stop == model.StopDone {
		t.waste(resp, "the answer was empty")
		resp, err = t.answer(true)
	}
	if err != nil {
		return t.failModel(err)
	}
	e := answerEntry(resp)
	e.Millis = time.Since(began).Milliseconds()
	if t.msg.Schema == nil && tool.LooksLikeCall(e.Text, t.offer.Tools) {
		if len(e.Calls) == 0 {
			return t.reject(resp, "", errors.New("it was a tool call written as text; make a real call, or answer in words"))
		}
		e.Text = "" // some servers leave a call in the text too
	}
	if t.msg.Firing != nil {
		spoken := silence.ReplaceAllString(e.Text, "")
		if spoken == "" && e.Text != "" && len(e.Calls) == 0 {
			e.Kind, e.Text, e.Opaque = journal.Silent, "", model.Opaque{}
			return t.end(t.claim.Begin(), ending{}, e)
		}
		e.Text = spoken
	}
	if err := t.checkAnswer(e); err != nil {
		t.waste(resp, "the answer was withheld")
		return t.fail(errandtype.ReasonWithheld, err)
	}
	if len(e.Calls) > 0 {
		return t.recordCalls(e)
	}
	return t.conclude(e, resp)
}

func isEmpty(m *model.Message) bool { return len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" }

func answerEntry(resp *model.Response) *journal.Entry {
	m := &resp.Message
	e := &journal.Entry{Kind: journal.Answer, Model: resp.Model, Usage: resp.Usage, Searched: resp.Searched}
	if strings.TrimSpace(m.Text) != "" {
		e.Text = strings.ToValidUTF8(m.Text, "\uFFFD")
	}
	if declined(resp) {
		e.Failure = failureOf(stopReasons[resp.Stop], nil).Error()
		return e
	}
	e.Calls = slices.Clone(m.Calls)
	if len(m.Opaque.Data) > 0 && json.Valid(m.Opaque.Data) {
		e.Opaque = m.Opaque
	}
	return e
}

// checkAnswer replaces an answer's text by what the program's check leaves of it.
func (t *turn) checkAnswer(e *journal.Entry) error {
	if t.CheckReply == nil || e.Text == "" || t.msg.Within != nil {
		return nil
	}
	passed, err := t.check(t.ctx, e.Text)
	if err == nil && passed == "" && len(e.Calls) == 0 {
		err = errNothingLeft
	}
	if passed != e.Text {
		e.Text, e.Opaque = passed, model.Opaque{} // which may repeat what was removed
	}
	return err
}

func (t *turn) check(ctx context.Context, text string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	passed, err := guard.Await(ctx, t.Tools.Crew, func() (string, error) { return t.CheckReply(ctx, t.scope, text) })
	if err != nil || strings.TrimSpace(passed) == "" {
		return "", err
	}
	return strings.ToValidUTF8(passed, "\uFFFD"), nil
}

// screen checks the model's words that go into a sentence of the runtime's.
func (t *turn) screen(text string) (string, error) {
	if t.CheckReply == nil {
		return text, nil
	}
	passed, err := t.check(t.ctx, text)
	if err == nil && passed == "" {
		err = errNothingLeft
	}
	return passed, err
}

// conclude ends the turn with an answer that makes no call.
func (t *turn) conclude(e *journal.Entry, resp *model.Response) error {
	reason, said := stopReasons[resp.Stop], t.log.Turn.Said
	outcome := inbox.Outcome{}
	switch {
	case reason != "" && (e.Text == "" || t.msg.Schema != nil):
		t.waste(resp, string(reason))
		return t.fail(reason, nil)
	case t.msg.Schema != nil:
		value, err := t.validate(e.Text)
		if err != nil {
			return t.reject(resp, e.Text, err)
		}
		outcome.Value = value
	case e.Text == "" && said != "":
		e.Kind, e.Opaque = journal.Done, model.Opaque{}
	case e.Text == "":
		t.waste(resp, "the answer was empty")
		return t.fail(errandtype.ReasonModel, errEmpty)
	case reason == errandtype.ReasonCut || reason == errandtype.ReasonFiltered:
		e.Postscript = t.explain(reason, nil, false)
	}
	if declined(resp) { // its own words neither name the task nor say what had been done
		e.Postscript = journal.Paragraphs(e.Postscript, t.effects())
		if t.msg.Firing != nil {
			e.Postscript = journal.Paragraphs(e.Postscript, t.say(t.taskPhrase()))
		}
	}
	outcome.Text = journal.Paragraphs(said, e.Text, e.Postscript)
	return t.end(t.claim.Begin(), ending{Outcome: outcome, report: journal.Paragraphs(e.Text, e.Postscript)}, e)
}

// validate returns the JSON in an answer, mended as a call's arguments would be.
func (t *turn) validate(text string) (string, error) {
	schema, err := tool.Compile(t.msg.Schema)
	if err != nil {
		return "", err
	}
	if fenced, ok := strings.CutPrefix(strings.TrimSpace(text), "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	value, err := schema.Mend(strings.TrimSpace(text))
	if errors.Is(err, tool.ErrNoObject) {
		err = errors.New("it is not one whole JSON object")
	}
	if decode, ok := t.Decoders.Load(t.msg.Type); ok && err == nil {
		err = guard.Call(func() error { return decode.(func(string) error)(value) })
	}
	if err != nil {
		return "", fmt.Errorf("it must be only a JSON object that fits the schema %s, but: %w", t.msg.Schema, err)
	}
	return value, nil
}

// reject has an answer asked for again, with what was wrong. The user gets nothing of it.
func (t *turn) reject(resp *model.Response, text string, fault error) error {
	e := wastedEntry(resp, fault.Error())
	e.Setback, e.Text, e.Header = journal.Rejected, text, "[From the system: your answer was not used, as "+fault.Error()+"]"
	t.draft.clear()
	if len(t.log.Turn.Rejected) < maxRejections {
		return t.record(t.claim.Begin(), e)
	}
	t.add(e)
	return t.fail(errandtype.ReasonMalformed, fault)
}

// failModel deals with an error of the model's or of a budget's. Any other, such
// as the store's, leaves the turn to be taken up again.
func (t *turn) failModel(err error) error {
	if outage, ok := errors.AsType[*pace.Outage](err); ok {
		return t.outlastOutage(outage)
	}
	if over, ok := errors.AsType[*overBudget](err); ok {
		return t.fail(over.reason, over)
	}
	switch class := model.ClassOf(err); {
	case errors.Is(err, errSteered):
		t.add(&journal.Entry{Kind: journal.Wasted, Setback: journal.Steered, Failure: err.Error()})
		return nil
	case class == model.Overflow:
		return t.fail(errandtype.ReasonTooLong, err)
	case class != "":
		return t.fail(errandtype.ReasonModel, err)
	}
	return err
}
