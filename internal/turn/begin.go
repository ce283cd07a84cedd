package turn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// begin adds the turn's first entries, or else deals with an item that needs no turn.
func (t *turn) begin() error {
	msg := t.msg
	switch {
	case msg.FromUser():
		return t.gather()
	case msg.Fresh:
		return t.end(t.claim.Begin(), ending{Outcome: inbox.Outcome{Text: msg.Text}}, &journal.Entry{Kind: journal.Fresh})
	case msg.Kind == inbox.Aside:
		return t.recordSaid()
	case msg.Kind == inbox.HandedBack:
		return t.resumeAfterStaff()
	}
	e := &journal.Entry{Kind: journal.Input, At: t.item.Created.UnixMilli(), Text: msg.Text, Author: journal.BySystem, Speaker: speakerOf(msg), Meta: msg.Meta}
	switch {
	case msg.Kind == inbox.Unanswered:
		if !slices.ContainsFunc(t.log.Unanswered, func(s journal.Sender) bool { return s.Speaker == e.Speaker }) {
			return t.finish(t.claim.Begin())
		}
		e.Header = t.header("From the system")
	case msg.Kind == inbox.Late:
		t.asOutcome(e)
	case msg.Decision != nil:
		e.Header, e.Approval = t.header("From the system"), msg.Decision.Code
		if msg.Decision.Approved {
			if err := t.Waits.CancelLateRepeats(t.ctx, msg.Decision.Code); err != nil {
				return err
			}
			e.Kind, e.Header, e.Text, e.Calls, e.Held = journal.Decision, e.Header+"\n"+msg.Text, "", []model.Call{msg.Decision.Call}, true
		}
	case msg.Firing != nil:
		if skipped, err := t.skipIfOverspent(); skipped || err != nil {
			return err
		}
		e.Author, e.ID = journal.ByTask, msg.Firing.Task
		e.Header = t.header("Scheduled task " + msg.Firing.Task + " is firing. Do it now, and do not schedule it again. " +
			"If it is a check with nothing to report, answer only " + noReply + ", and nothing is sent.")
	case msg.Within != nil:
		e.Author, e.Header = journal.ByAgent, t.header("")
	}
	t.add(e)
	return nil
}

// header is the first line of the turn's message. The time rides here, as the
// system prompt must not change with it. chat.Defuse knows this form.
func (t *turn) header(remark string) string { return t.headerAt(t.item.Created, remark) }

func (t *turn) headerAt(at time.Time, remark string) string {
	if remark != "" {
		remark = " | " + remark
	}
	return "[" + at.In(t.scope.Zone).Format("Mon 2006-01-02 15:04 -07:00 ") + t.scope.Zone.String() + remark + "]"
}

func speakerOf(m *inbox.Message) string {
	if m.Chat.GroupID == "" {
		return ""
	}
	return m.Chat.UserID
}

// fromMember names a speaker, in a group only. Their name is their own choice, so it cannot close the header.
func fromMember(address chat.Address, name string) string {
	if address.GroupID == "" {
		return ""
	}
	return fmt.Sprintf("From %q", notInHeader.Replace(name))
}

var notInHeader = strings.NewReplacer("[", "(", "]", ")", "|", "/")

func (t *turn) inputEntry(m *inbox.Message, at time.Time) *journal.Entry {
	return &journal.Entry{
		Kind: journal.Input, At: at.UnixMilli(), Text: m.Text, Files: m.Files, ID: m.ID, Meta: m.Meta, Speaker: speakerOf(m),
		Header: t.headerAt(at, fromMember(m.Chat, cmp.Or(m.UserName, m.Chat.UserID))),
	}
}

// asOutcome makes e the late result that the turn's message carries.
func (t *turn) asOutcome(e *journal.Entry) {
	result := t.msg.Result
	e.Kind, e.Wait, e.Calls, e.Passed = journal.Outcome, result.Code, []model.Call{result.Call}, result.Usage
	e.Header = t.header("From the system") + "\nAn earlier call of " + result.Call.Name + " has its outcome. The call is shown again with it, and did not run again."
	e.Text, e.IsError = t.reportText(result.Report), result.IsError
	if !e.IsError {
		e.Effect = journal.WentThrough
	}
}

func (t *turn) reportText(r inbox.Report) string {
	return cmp.Or(strings.TrimSpace(chat.Defuse(t.Tools.Clip(r.Text))), "(no output)")
}

// readFiles has the readers turn one entry's files into what a model can take. Each
// file is recorded as it is done, so that a restart pays for none twice.
func (t *turn) readFiles() error {
	seq := t.log.Turn.Unread[0]
	refs := slices.Clone(t.log.FilesOf(seq))
	for i, ref := range refs {
		if !t.Files.Unread(ref) {
			continue
		}
		w := t.claim.Begin()
		read, changed, err := t.Files.Read(t.ctx, w, ref)
		if err == nil && changed {
			refs[i] = read
			files.Fit(refs)
			err = t.record(w, &journal.Entry{Kind: journal.Read, Until: seq, Files: slices.Clone(refs)})
		}
		if err != nil {
			return err
		}
	}
	t.log.Turn.Unread = t.log.Turn.Unread[1:]
	return nil
}
