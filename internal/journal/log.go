package journal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/model"
)

// A Log is the state that a conversation's entries add up to. One worker at a
// time holds it.
type Log struct {
	System   string // the last Prompt
	Tools    string
	Summary  string
	Messages []model.Message
	Turn     Turn
	Trouble  Trouble
	// Unanswered are those for whom something came during a takeover that nobody has answered.
	Unanswered []Sender

	place   Place
	head    Head
	unsaved []*Entry

	origins  []origin     // of Messages
	slots    []model.Slot // for the next messages
	callIDs  map[string]bool
	size     int    // of Messages, in bytes
	bulk     int    // the part of that which folding would save
	opaque   int    // the bytes of their opaque data
	attached int    // the number of their files
	at       int64  // of the last entry
	answered int64  // the time of the model's last answer
	prompted int64  // the last Prompt
	known    prompt // or zero
	replaced int64  // the last entry that took messages away
	// The provider counted this many tokens when the prompt had this size.
	counted, countedSize int
}

// A Sender is what a later turn needs to act for the same person.
type Sender struct {
	Speaker string
	Meta    map[string]string
	late    bool   // it was the result of their call, which staff do not answer
	header  string // of their last message
}

// Name returns the quoted name by which the model knows a group's member, or "".
func (s Sender) Name() string {
	_, name, _ := strings.Cut(strings.TrimSuffix(s.header, "]"), `| From "`)
	if name == "" {
		return ""
	}
	return `"` + name
}

// Trouble describes the turns that have failed since the model last took a request.
type Trouble struct {
	Turns int
	From  int64 // the first entry of the first of them
	// LastAnswered is the first entry of the turn that the model last answered in.
	LastAnswered int64
}

// apply folds an entry into the log. It returns false, and changes nothing that
// matters, for a kind that only a later release knows. The log may keep e until its turn ends.
func (l *Log) apply(e *Entry) (known bool) {
	l.head = Head{Seq: e.Seq, Turn: e.Turn, Floor: floorAfter(l.head.Floor, e)}
	if e.Turn != l.Turn.ID {
		l.closeAbandoned()
		l.Turn = Turn{ID: e.Turn, First: e.Seq}
	}
	l.at = e.At
	turn := &l.Turn
	turn.Usage = turn.Usage.Add(e.Usage).Add(e.Passed)
	switch e.Kind {
	case Input, Said:
		l.applyMessage(e)
	case Decision:
		turn.sender, turn.Step = &Sender{e.Speaker, e.Meta, true, ""}, newStep(e)
		turn.Step.decision = e
	case Outcome:
		turn.sender = &Sender{e.Speaker, e.Meta, true, ""}
		l.showOutcome(e, e)
	case Chosen:
		if turn.Choice != nil { // its context has changed
			l.prefixChanged(l.Index(turn.First))
		}
		turn.Choice, turn.Unprepared, turn.DownSince = e.Choice, false, time.Time{}
	case Prompt:
		l.System, l.Tools, l.prompted, l.known = e.Text, e.Tools, e.Seq, prompt{}
		l.prefixChanged(0)
	case Read:
		l.applyRead(e)
	case Answer:
		l.applyAnswer(e)
	case Attempt, Delegated, Result:
		if turn.Step != nil {
			l.applyToStep(e)
		}
	case Wasted:
		turn.applyWasted(e)
	case Summary, Fresh:
		// The last Prompt may now lie below the floor, so another must follow.
		l.Summary, l.System, l.Tools, l.replaced = chat.Defuse(e.Text), "", "", e.Seq
		l.dropBefore(l.head.Floor)
	case Folded:
		l.fold(e.Until)
	case Unfiled:
		l.unfile(e)
	case Withdrawn:
		l.replaced = e.Seq
		l.withdraw(e.Floor, e.Until)
	case Notice, Done, Deferred:
		l.applyEnding(e)
	case Silent:
		l.remove(l.Index(turn.First), len(l.Messages))
	default:
		return false
	}
	if e.Ends() {
		l.endTurn(e)
	}
	return true
}

// closeAbandoned gives results to the calls of a turn that could not record its end.
func (l *Log) closeAbandoned() {
	step := l.Turn.Step
	if step == nil || !slices.Contains(step.Results, nil) {
		return
	}
	for i, result := range step.Results {
		if result == nil {
			step.Results[i] = &Entry{Seq: step.Seq, Text: "[The result is lost. " + mayHaveActed + "]", IsError: true}
		}
	}
	l.showResults(step)
}

func floorAfter(floor int64, e *Entry) int64 {
	switch e.Kind {
	case Fresh:
		return e.Seq
	case Summary:
		return e.Floor
	}
	return floor
}

func (l *Log) applyMessage(e *Entry) {
	if e.Kind == Said && e.Author == ByAgent {
		if len(l.Messages) == 0 { // a request starts with a user's message
			l.add(e.Seq, model.Message{Role: model.RoleUser, Text: "[The conversation begins.]"}, nil)
		}
		l.add(e.Seq, model.Message{Role: model.RoleAssistant, Text: e.Text}, nil)
		return
	}
	l.add(e.Seq, model.Message{Role: model.RoleUser, Text: e.Header + "\n" + chat.Defuse(e.Text)}, e.Files)
	l.markUnread(e)
	if e.Author == ByStaff {
		l.Unanswered = slices.DeleteFunc(l.Unanswered, func(s Sender) bool { return !s.late })
	} else if e.Kind == Input && e.Author != ByTask {
		l.Turn.sender = &Sender{e.Speaker, e.Meta, false, e.Header}
	}
}

func (l *Log) markUnread(e *Entry) {
	if len(e.Files) > 0 {
		l.Turn.Unread = append(l.Turn.Unread, e.Seq)
	}
}

func (l *Log) applyAnswer(e *Entry) {
	turn := &l.Turn
	if e.Usage.Input > 0 && !e.Searched {
		l.counted, l.countedSize = e.Usage.Input, l.promptSize()
	}
	l.add(e.Seq, model.Message{Role: model.RoleAssistant, Text: e.Text, Calls: e.Calls, Opaque: e.Opaque}, nil)
	l.answered = e.At
	turn.Steps++
	turn.Step, turn.Said = newStep(e), Paragraphs(turn.Said, e.Text)
	turn.Unread, turn.Rejected, turn.DownSince = nil, nil, time.Time{}
	l.Unanswered = slices.DeleteFunc(l.Unanswered, turn.isFor)
	if e.Failure == "" {
		l.Trouble = Trouble{LastAnswered: turn.First}
	}
}

func (l *Log) applyToStep(e *Entry) {
	step := l.Turn.Step
	switch {
	case e.Kind == Attempt:
		step.Attempts++
	case e.Call >= len(step.Results):
	case e.Kind == Delegated:
		if step.Delegated == nil {
			step.Delegated = map[int]string{}
		}
		step.Delegated[e.Call] = e.Wait
	default:
		step.Results[e.Call] = e
		l.showResults(step)
	}
}

// showResults shows the model a step's results once all are in, in call order.
func (l *Log) showResults(step *Step) {
	switch {
	case slices.Contains(step.Results, nil):
	case step.decision != nil:
		l.showOutcome(step.decision, step.Results[0])
	default:
		for i, result := range step.Results {
			l.showResult(step.Calls[i], result, result.Header)
		}
	}
}

// showOutcome shows the late result of an earlier call. The runtime says only what
// has happened; the call is then repeated, so that its result comes as a tool's data.
func (l *Log) showOutcome(opening, result *Entry) {
	call := opening.Calls[0]
	call.ID = "call_" + chat.Digest(opening.Turn)
	l.add(opening.Seq, model.Message{Role: model.RoleUser, Text: opening.Header}, nil)
	l.add(opening.Seq, model.Message{Role: model.RoleAssistant, Calls: []model.Call{call}}, nil)
	l.showResult(call, result, "")
}

func (l *Log) showResult(call model.Call, result *Entry, remark string) {
	l.add(result.Seq, model.Message{Role: model.RoleTool, CallID: call.ID, Text: Paragraphs(result.Text, remark), IsError: result.IsError}, result.Files)
	l.markUnread(result)
	l.Turn.Made = append(l.Turn.Made, Made{call, result})
}

func (l *Log) applyEnding(e *Entry) {
	if e.Withdraws {
		l.withdrawUnanswered()
	}
	if text := Paragraphs(e.Shown, e.Text); text != "" {
		l.add(e.Seq, model.Message{Role: model.RoleAssistant, Text: text}, nil)
	}
	if sender := l.Turn.sender; e.Kind == Deferred && sender != nil {
		sender.late = sender.late || slices.ContainsFunc(l.Unanswered, func(s Sender) bool { return s.late && l.Turn.isFor(s) })
		l.Unanswered = append(slices.DeleteFunc(l.Unanswered, l.Turn.isFor), *sender)
	}
}

func (l *Log) endTurn(e *Entry) {
	turn := &l.Turn
	switch {
	case e.Kind == Fresh:
		l.Trouble, l.Unanswered = Trouble{}, nil
	case e.Failure != "":
		l.Trouble.Turns++
		l.Trouble.From = cmp.Or(l.Trouble.From, turn.First)
	}
	if turn.Choice != nil && turn.Choice.Context != "" { // its answers were made after a message that is now gone
		l.prefixChanged(l.Index(turn.First))
	}
	*turn = Turn{ID: turn.ID, Usage: turn.Usage}
}
