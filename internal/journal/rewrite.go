package journal

import (
	"slices"

	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// With returns the log as it would be after entries of the kinds Unfiled and
// Withdrawn, for a request to try. The copy is only for reading.
func (l *Log) With(entries []*Entry) *Log {
	if len(entries) == 0 {
		return l
	}
	trial := *l
	trial.Messages, trial.origins = slices.Clone(l.Messages), slices.Clone(l.origins)
	for _, e := range entries {
		tried := *e
		tried.Turn = l.Turn.ID
		trial.apply(&tried)
	}
	return &trial
}

func (l *Log) applyRead(e *Entry) {
	if i := l.messageOf(e.Until); i >= 0 && len(e.Files) > 0 {
		l.origins[i].files = e.Files
		l.changed(i)
	}
}

func (l *Log) unfile(e *Entry) {
	first := len(l.origins)
	for i := range l.origins {
		o := &l.origins[i]
		if o.seq < e.Floor || o.seq > e.Until {
			continue
		}
		var kept, noted []files.Ref
		for _, ref := range o.files {
			if len(e.Files) == 0 || slices.ContainsFunc(e.Files, func(named files.Ref) bool { return named.Path == ref.Path }) {
				noted = append(noted, ref)
			} else {
				kept = append(kept, ref)
			}
		}
		if len(noted) > 0 {
			l.Messages[i].Text += files.Notes(noted, e.Text)
			o.files, first = kept, min(first, i)
		}
	}
	l.changed(first)
}

const mayHaveActed = "The call may have taken effect, so do not repeat it unasked."

// withdraw puts one note in the place of the whole turns whose entries lie in
// [floor, until]. With a floor of 0 the summary goes too.
func (l *Log) withdraw(floor, until int64) {
	if floor == 0 {
		l.Summary = ""
	}
	from, to := l.Index(floor), l.Index(until+1)
	if from >= to {
		return
	}
	note := "[Earlier messages that could not be answered have been left out."
	if slices.ContainsFunc(l.Messages[from:to], func(m model.Message) bool { return len(m.Calls) > 0 }) {
		note += " Among them was a call of a tool. " + mayHaveActed
	}
	l.Messages[from] = model.Message{Role: model.RoleUser, Text: note + "]", Slot: new(model.Slot)}
	l.origins[from].files, l.origins[from].bulky = nil, false
	l.remove(from+1, to)
}

// withdrawUnanswered puts a note in the place of each of the turn's messages since the model's last answer.
func (l *Log) withdrawUnanswered() {
	i := len(l.Messages)
	for first := l.Index(l.Turn.First); i > first && l.Messages[i-1].Role != model.RoleAssistant; {
		i--
		m := &l.Messages[i]
		m.Text, m.Slot = "[A message that was not answered has been left out.]", new(model.Slot)
		l.origins[i].files, l.origins[i].bulky = nil, false
		if m.Role == model.RoleTool {
			m.Text = "[The result has been left out. " + mayHaveActed + "]"
		}
	}
	l.changed(i)
}
