package turn

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/turn/tool"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

const (
	// Some servers answer an image that they cannot take with a 500, so one that
	// has lasted this long is taken for a refusal too.
	suspect500After = 5 * time.Minute
	// After this many failed turns in a row, what the model once took is suspect as well.
	suspectHistoryAfter = 3
	memoriesRefused     = "Your memories are left out, as one of them keeps you from answering. Tell the user so, if they matter."
	everything          = math.MaxInt64
)

// answer asks the model. If that refuses, whatever its wording, answer tries
// without what may have caused it, and records the first remedy that works. again says
// that the last answer was empty.
func (t *turn) answer(again bool) (*model.Response, error) {
	if err := t.tidyContext(); err != nil {
		return nil, err
	}
	resp, err := t.ask(nil)
	for model.ClassOf(err) == model.Overflow {
		shrunk, failure := t.shrinkContext()
		if failure != nil {
			return nil, failure
		}
		if !shrunk {
			break
		}
		resp, err = t.ask(nil)
	}
	var remedies [][]*journal.Entry
	if t.isRefusal(resp, err) {
		remedies = t.remedies(err != nil)
	} else if t.log.Trouble.Turns > 0 && t.mayBeRefusal(resp, err, again) {
		remedies = t.remedies(false)
	}
	for _, remedy := range remedies {
		cured, failure := t.ask(remedy)
		if t.isRefusal(cured, failure) || t.mayBeRefusal(cured, failure, true) {
			t.waste(cured, "it was refused with less of the conversation too")
			continue
		}
		t.waste(resp, cmp.Or(err, errors.New("the model declined")).Error())
		for i := 0; i < len(remedy) && failure == nil; i++ {
			t.add(remedy[i])
		}
		return cured, failure
	}
	return resp, err
}

// isRefusal reports whether the content of a request is likely to be why it got no answer.
func (t *turn) isRefusal(resp *model.Response, err error) bool {
	if err == nil {
		return declined(resp)
	}
	e, ok := errors.AsType[*model.Error](err)
	return ok && !e.Setup && (e.Class == model.Invalid || e.Class == model.Overflow || e.Status == http.StatusInternalServerError && t.hasLongBeenDown())
}

// mayBeRefusal reports whether it could be, as with a firewall's 403, a wrapper's own error,
// or an answer that is again empty or a call written as text.
func (t *turn) mayBeRefusal(resp *model.Response, err error, again bool) bool {
	if err == nil {
		m := &resp.Message
		if isEmpty(m) {
			return resp.Stop != model.StopDone || again
		}
		lastTry := again || len(t.log.Turn.Rejected) == maxRejections
		return lastTry && t.msg.Schema == nil && len(m.Calls) == 0 && tool.LooksLikeCall(m.Text, t.offer.Tools)
	}
	e, ok := errors.AsType[*model.Error](err)
	return ok && (e.Class == model.Invalid || e.Class == providerFailed || e.Status == http.StatusForbidden || e.Status >= 500 && t.hasLongBeenDown())
}

func (t *turn) hasLongBeenDown() bool {
	down := t.log.Turn.DownSince
	return !down.IsZero() && time.Since(down) > suspect500After
}

func declined(resp *model.Response) bool {
	return resp.Stop == model.StopRefusal || resp.Stop == model.StopFiltered
}

// remedies lists what to try, the smallest loss first. failed says that the request got an error. A model
// that only declines may do so for what the conversation is about, and is not soon asked without that.
func (t *turn) remedies(failed bool) (remedies [][]*journal.Entry) {
	trouble := t.log.Trouble
	since := func(floor int64) *journal.Entry {
		return &journal.Entry{Kind: journal.Withdrawn, Floor: floor, Until: t.log.Turn.First - 1}
	}
	try := func(entries ...*journal.Entry) { remedies = append(remedies, entries) }
	var left []*journal.Entry // what the later remedies leave out besides their own part
	tryAlso := func(e *journal.Entry) { try(append(slices.Clip(left), e)...) }
	if trouble.Turns > 0 {
		left = append(left, since(trouble.From))
		try(left...)
	}
	if failed && t.log.HasFiles() {
		sets := t.filesToHide()
		for _, hidden := range sets {
			try(hidden)
		}
		if left != nil {
			tryAlso(sets[len(sets)-1])
		}
	}
	answer := t.untriedAnswer()
	withoutAnswer := &journal.Entry{Kind: journal.Withdrawn, Floor: answer, Until: answer}
	if answer > 0 {
		tryAlso(withoutAnswer)
	}
	// The next turn has the memories again, as one may have been deleted by then.
	if rest, _ := memory.Split(t.log.System); rest != t.log.System && t.hasMemories() {
		forgetting := &journal.Entry{Kind: journal.Prompt, Text: journal.Paragraphs(rest, memoriesRefused), Tools: t.log.Tools}
		try(forgetting)
		if left != nil {
			tryAlso(forgetting)
		}
		if answer > 0 {
			left = append(left, withoutAnswer)
			tryAlso(forgetting)
		}
	}
	suspect := trouble.Turns >= suspectHistoryAfter
	if trouble.LastAnswered > 0 && (suspect || failed && trouble.Turns > 0) {
		try(since(trouble.LastAnswered))
	}
	if suspect {
		try(since(0))
	}
	return remedies
}

// untriedAnswer returns the entry of the last reply, which no request that the model took has held, or 0.
func (t *turn) untriedAnswer() int64 {
	trouble := t.log.Trouble
	from, to := t.log.Index(trouble.LastAnswered), t.log.Index(cmp.Or(trouble.From, t.log.Turn.First))
	for i := to - 1; i >= from; i-- {
		if m := &t.log.Messages[i]; m.Role == model.RoleAssistant && len(m.Calls) == 0 {
			return t.log.Seq(i)
		}
	}
	return 0
}

// filesToHide lists ever larger sets of attachments: each of the latest message's
// alone, those of one type, all of them, and those of every message.
func (t *turn) filesToHide() (sets []*journal.Entry) {
	var holders []int
	for i := range t.log.Messages {
		if len(t.log.Files(i)) > 0 {
			holders = append(holders, i)
		}
	}
	last := holders[len(holders)-1]
	hide := func(floor int64, refs ...files.Ref) {
		sets = append(sets, &journal.Entry{Kind: journal.Unfiled, Floor: floor, Until: everything, Files: refs, Text: files.Refused})
	}
	seq, latest := t.log.Seq(last), t.log.Files(last)
	byType := map[string][]files.Ref{}
	for _, ref := range latest {
		if len(latest) > 1 && ref.ShownBytes() > 0 {
			hide(seq, ref)
			byType[ref.ContentType] = append(byType[ref.ContentType], ref)
		}
	}
	for _, contentType := range slices.Sorted(maps.Keys(byType)) {
		if refs := byType[contentType]; len(refs) > 1 && len(refs) < len(latest) {
			hide(seq, refs...)
		}
	}
	hide(seq)
	if len(holders) > 1 {
		hide(0)
	}
	return sets
}
