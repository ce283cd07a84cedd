package journal

import (
	"slices"
	"time"

	"github.com/errand/errand/model"
)

// A Turn is the state of the latest turn. Once that has ended, only its ID and Usage remain.
type Turn struct {
	ID    string
	First int64 // the seq of its first entry
	Usage model.Usage
	// Choice is nil unless the turn has recorded a profile.
	Choice *Choice
	// Unprepared says that the profile function has failed, and has yet to succeed.
	Unprepared bool
	Steps      int    // model answers so far
	Said       string // their text
	// Step is the latest round of calls, or nil.
	Step *Step
	// Made are the calls that have their results.
	Made []Made
	// Unread are the entries whose files the readers may have yet to see. The turn takes each off.
	Unread []int64
	Steers int // model calls that a message cancelled

	// These describe the attempts since the last answer.
	Rejected  []*Entry
	DownSince time.Time // or zero
	NotBefore time.Time // as the provider asked

	Delayed bool // the user has been told that the answer is late

	sender *Sender // nil for a task's
}

func (t *Turn) isFor(s Sender) bool { return t.sender != nil && t.sender.Speaker == s.Speaker }

// A Made call has its result.
type Made struct {
	model.Call
	Result *Entry
}

// A Step is one round of calls.
type Step struct {
	Seq      int64
	Calls    []model.Call
	Results  []*Entry // nil where a call has none yet
	Attempts int      // how often the open calls were started
	// Delegated holds, by call, the waits of the sub-agents that the turn waits for.
	Delegated map[int]string

	decision *Entry // set when a person, not the model, set the call off
}

func newStep(e *Entry) *Step {
	step := &Step{Seq: e.Seq, Calls: e.Calls, Results: make([]*Entry, len(e.Calls))}
	if !e.Held {
		step.Attempts = 1
	}
	return step
}

// Approved reports whether a person has approved the step's one call.
func (s *Step) Approved() bool { return s.decision != nil }

// Open lists the calls that have no result, and that no sub-agent is working on.
func (s *Step) Open() []int {
	var open []int
	for i, result := range s.Results {
		if result == nil && s.Delegated[i] == "" {
			open = append(open, i)
		}
	}
	return open
}

// Recorded returns the results that are in.
func (s *Step) Recorded() (results []*Entry) {
	for _, result := range s.Results {
		if result != nil {
			results = append(results, result)
		}
	}
	return results
}

// An Action is what a turn does next.
type Action int

// The actions of a turn.
const (
	CallModel Action = iota
	ReadFiles
	RunCalls
	Collect // the reports of sub-agents
	AskApproval
	GiveUp // the step limit is reached
)

// Next names the action that follows the entries so far.
func (t *Turn) Next(maxSteps int) Action {
	step := t.Step
	switch {
	case step != nil && len(step.Open()) > 0:
		return RunCalls
	case step != nil && slices.Contains(step.Results, nil):
		return Collect
	case step != nil && slices.ContainsFunc(step.Results, func(r *Entry) bool { return r.Approval != "" || len(r.Asks) > 0 }):
		return AskApproval
	case len(t.Unread) > 0:
		return ReadFiles
	case t.Steps >= maxSteps:
		return GiveUp
	}
	return CallModel
}

func (t *Turn) applyWasted(e *Entry) {
	switch e.Setback {
	case Down, Unprepared:
		t.Unprepared = t.Unprepared || e.Setback == Unprepared
		t.DownSince = time.UnixMilli(e.At).Add(-time.Duration(e.Millis) * time.Millisecond)
		t.NotBefore = time.UnixMilli(e.Until)
	case Delayed:
		t.Delayed = true
	case Steered:
		t.Steers++
	case Rejected:
		t.Rejected = append(t.Rejected, e)
	}
}

// Paragraphs joins the parts that are not empty, a blank line apart.
func Paragraphs(parts ...string) (text string) {
	for _, part := range parts {
		if text != "" && part != "" {
			text += "\n\n"
		}
		text += part
	}
	return text
}
