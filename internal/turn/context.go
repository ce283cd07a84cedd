package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/errand/errand/internal/builtin/memory"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/journal/search"
	"github.com/errand/errand/internal/turn/compress"
	"github.com/errand/errand/internal/workspace/files"
)

// movedOn is the pause after which the last turn's results are stale too.
const movedOn = time.Hour

// Compression holds the options of errand.Compression.
type Compression struct {
	Enabled   bool
	MaxTokens int
	Preserve  int
	Prompt    string
}

// nearly is the size of prompt from which a summary is made ready.
func (c Compression) nearly() int { return c.MaxTokens - c.MaxTokens/4 }

// contextState is what one run remembers of its work on the prompt's size.
type contextState struct {
	waited bool // for a summary
	aside  bool // the run writes a summary that nobody waits for
}

// tidyContext keeps the next request small. A change to the history has the
// provider read all that follows again, so changes come together: when its cache
// is cold anyway, or when the prompt is too large.
func (t *turn) tidyContext() error {
	c, uncached := t.Compression, t.log.Cold()
	if c.Enabled && (uncached || t.leanTokens() > c.nearly()) {
		adopted, err := t.adoptSummary()
		if err != nil {
			return err
		}
		uncached = uncached || adopted
	}
	if uncached || c.Enabled && t.log.Tokens() > c.MaxTokens {
		t.fold()
	}
	if c.Enabled && !t.context.waited && t.log.Tokens() > c.MaxTokens {
		if err := t.keepBound(); err != nil {
			return err
		}
	}
	t.retireFiles()
	return nil
}

// shrinkContext shortens a conversation that the model finds too long, and reports whether it could.
func (t *turn) shrinkContext() (bool, error) {
	if t.fold() {
		return true, nil
	}
	return t.awaitSummary(func() int { return t.before(compress.ForcedCut(t.log.Messages, t.Compression.Preserve)) }, nil)
}

// afterReply returns what starts the work that the turn's end leaves, if it does end. The agent is not idle in between.
func (t *turn) afterReply() func() {
	if t.place.Parent != "" || !t.Compression.Enabled && t.Memories == nil {
		return func() {}
	}
	first := cmp.Or(t.log.Turn.First, t.log.Last()+1)
	t.chores.expected.Add(1)
	return func() {
		defer t.chores.expected.Add(-1)
		if t.Compression.Enabled && t.outcome != nil && t.outcome.Failure == nil && t.provider != nil {
			t.summariseAhead()
		}
		if t.Memories != nil && t.over {
			t.indexAhead(first)
		}
	}
}

// indexAhead keeps short what a search has to index first. A new chat is the time to see to the workspace's others.
func (t *turn) indexAhead(first int64) {
	recall := t.Memories.Recall
	scope := recall.Scope(t.msg.Chat)
	if (first-1)/search.Stride == t.log.Last()/search.Stride && (first > 1 || !scope.Wide) {
		return
	}
	t.startChore("index "+scope.Workspace, false, func(aside *turn) error { return recall.CatchUp(aside.ctx, scope) })
}

// canRecall reports whether the model can get back what is folded. A sub-agent's log is not searched.
func (t *turn) canRecall() bool {
	return t.Memories != nil && t.place.Parent == "" && t.scope.Rights.Allow(memory.SearchTool)
}

// stale returns how many messages may be folded: none of the running turn's, nor of
// the one before while the user may still be asking about it.
func (t *turn) stale() int {
	if !t.canRecall() {
		return 0
	}
	end := t.before(len(t.log.Messages))
	last := t.log.TurnBefore(end)
	if t.log.Idle() < movedOn {
		return last
	}
	for i := last; i < end; i++ {
		if len(t.log.Files(i)) > 0 { // a photo often comes long before the question
			return last
		}
	}
	return end
}

// before limits a cut to what precedes the running turn. The log is read back from
// its floor, so all of that turn must stay above it.
func (t *turn) before(cut int) int {
	if t.log.Turn.First == 0 {
		return cut
	}
	return min(cut, t.log.Index(t.log.Turn.First))
}

// leanTokens estimates the prompt as it would be after a fold.
func (t *turn) leanTokens() int {
	_, bulk := t.log.Weigh(t.stale())
	return t.log.Tokens() - bulk
}

// fold puts notes in the place of stale results and attachments, and reports whether there were any.
func (t *turn) fold() bool {
	end := t.stale()
	_, bulk := t.log.Weigh(end)
	if bulk > 0 {
		t.add(&journal.Entry{Kind: journal.Folded, Until: t.log.Seq(end) - 1})
	}
	return bulk > 0
}

// retireFiles turns the oldest attachments into notes when there are too many to send.
func (t *turn) retireFiles() {
	if !t.log.HasFiles() {
		return
	}
	count, size := 0, 0
	for i := range slices.Backward(t.log.Messages) {
		newest := count == 0
		for _, ref := range t.log.Files(i) {
			count, size = count+1, size+ref.ShownBytes()
		}
		if newest || count <= files.MaxShown && size <= files.MaxShownBytes || len(t.log.Files(i)) == 0 {
			continue
		}
		e := &journal.Entry{Kind: journal.Unfiled, Until: t.log.Seq(i), Text: files.Older}
		if t.canRecall() {
			e.Text += ", but " + memory.SearchTool + " finds it by its name"
		}
		t.add(e)
		return
	}
}
