package console

import (
	"slices"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

// A turn is its events as they are shown. All its text is masked.
type turn struct {
	Began time.Time
	// End is zero while it runs, and for what is no turn, such as a reply by staff.
	End       errand.Event
	Steps     []*step
	Shortened bool
	WholeLink string
}

// A step is one line of a timeline. A call and its result are one step.
type step struct {
	Class, Label string // what kind of step it is
	Name         string // the model, the tool or the speaker
	Tag          string
	Arguments    string
	Text         string
	Failure      string
	Note         string
	Link         string // to a sub-agent's work
	Files        []errand.FeedFile
	Failed       bool
	Usage        model.Usage
	Took         time.Duration
	From, Width  int64 // its part of the turn's time, in percent

	ended time.Time
}

var labels = map[errand.EventKind]string{
	errand.EventPrompt:    "System prompt",
	errand.EventProfile:   "Profile",
	errand.EventAnswer:    "Model",
	errand.EventCall:      "Tool",
	errand.EventApproved:  "Approved call",
	errand.EventOutcome:   "Late result",
	errand.EventRetry:     "Retry",
	errand.EventNotice:    "Notice",
	errand.EventSummary:   "Summary",
	errand.EventWithdrawn: "Withdrawn from the model",
	errand.EventFresh:     "Fresh start",
}

var authors = map[errand.Author]string{
	errand.AuthorUser:   "Message",
	errand.AuthorStaff:  "Staff",
	errand.AuthorAgent:  "Agent",
	errand.AuthorTask:   "Task",
	errand.AuthorSystem: "System",
}

// A timeline makes turns of a conversation's events.
type timeline struct {
	chat   errand.Chat
	mask   mask
	whole  bool
	prompt string // the system prompt in force

	turn
	prompted bool             // the turn shows it
	calls    map[string]*step // by id
}

// turns groups events, the oldest first, into turns, the latest first.
func (t *timeline) turns(events []errand.Event) (turns []turn) {
	for i, e := range events {
		if i == 0 || e.Turn != events[i-1].Turn {
			t.turn, t.prompted, t.calls = turn{Began: e.At}, false, map[string]*step{}
		}
		t.add(e)
		if i == len(events)-1 || e.Turn != events[i+1].Turn {
			t.WholeLink = turnLink(t.chat, e.Cursor)
			t.measure(e.At.Sub(t.Began))
			turns = append(turns, t.turn)
		}
	}
	slices.Reverse(turns)
	return turns
}

func (t *timeline) add(e errand.Event) {
	switch e.Kind {
	case errand.EventMessage:
		s := t.newStep(e)
		s.Class, s.Label, s.Name = string(e.Author), authors[e.Author], visible(e.Speaker)
	case errand.EventPrompt:
		t.prompt, t.prompted = e.Text, false
		t.showPrompt()
	case errand.EventAnswer, errand.EventRetry, errand.EventNotice:
		if e.Kind != errand.EventNotice || e.Reason != "" {
			t.showPrompt()
		}
		t.newStep(e)
	case errand.EventCall, errand.EventApproved:
		t.newCall(e).Note = "No result yet."
	case errand.EventOutcome:
		t.settle(t.newCall(e), e)
	case errand.EventDelegated, errand.EventResult:
		if s := t.calls[e.Call.ID]; s != nil {
			t.settle(s, e)
		}
	case errand.EventEnd:
		t.end(e)
	case errand.EventProfile:
		s := t.newStep(e)
		if e.Account != "" {
			s.Note = "Charged to " + visible(e.Account)
		}
	case errand.EventSummary, errand.EventWithdrawn, errand.EventFresh:
		t.newStep(e)
	}
}

// showPrompt shows the prompt in force once in each turn that asked the model.
func (t *timeline) showPrompt() {
	if !t.prompted && t.prompt != "" {
		t.newStep(errand.Event{Kind: errand.EventPrompt, Text: t.prompt})
	}
	t.prompted = true
}

func (t *timeline) newStep(e errand.Event) *step {
	s := &step{Class: string(e.Kind), Label: labels[e.Kind], Name: t.mask.Brief(e.Model)}
	t.fill(s, e)
	t.Steps = append(t.Steps, s)
	return s
}

func (t *timeline) fill(s *step, e errand.Event) {
	s.Text, s.Failure, s.Failed = t.fit(t.mask.Whole(e.Text)), t.fit(t.mask.Whole(e.Detail)), e.IsError
	s.Usage, s.Took, s.ended, s.Files = e.Usage, e.Took, e.At, nil
	for _, f := range e.Files {
		s.Files = append(s.Files, errand.FeedFile{Name: t.mask.Brief(f.Name), Size: f.Size})
	}
}

func (t *timeline) newCall(e errand.Event) *step {
	s := t.newStep(e)
	s.Class, s.Name, s.Arguments = "result", t.mask.Brief(e.Call.Name), t.fit(t.mask.JSON(e.Call.Arguments))
	if e.Call.Subagent && e.Kind == errand.EventCall {
		s.Label = "Sub-agent"
	}
	t.calls[e.Call.ID] = s
	return s
}

// settle adds to a call's step what has come of it.
func (t *timeline) settle(s *step, e errand.Event) {
	if e.Wait != "" && (e.Call.Subagent || e.Kind == errand.EventDelegated) {
		s.Link = subagentLink(t.chat, e.Wait)
	}
	if e.Kind == errand.EventDelegated {
		return
	}
	t.fill(s, e)
	s.Note = ""
	if e.Kind == errand.EventResult && e.Approval != "" {
		s.Tag = "needs approval"
	} else if e.Kind == errand.EventResult && e.Wait != "" {
		s.Tag = "result comes later"
	}
}

// end puts the cause of a turn's end with its last step.
func (t *timeline) end(e errand.Event) {
	t.End = errand.Event{Kind: e.Kind, Reason: e.Reason, Usage: e.Usage, Took: e.Took}
	if n := len(t.Steps); n > 0 && e.Failed() {
		t.Steps[n-1].Failed, t.Steps[n-1].Failure = true, t.mask.Whole(cause(e))
	}
}

// fit shortens text that is already masked.
func (t *timeline) fit(text string) string {
	if t.whole || len(text) <= briefBytes {
		return text
	}
	t.Shortened = true
	return shorten(text, briefBytes)
}

// measure places each step within the turn's time.
func (t *timeline) measure(whole time.Duration) {
	for _, s := range t.Steps {
		s.Width = min(percent(s.Took.Milliseconds(), whole.Milliseconds()), 100)
		s.From = max(min(percent(s.ended.Sub(t.Began).Milliseconds(), whole.Milliseconds()), 100)-s.Width, 0)
	}
}
