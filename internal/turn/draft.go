package turn

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/deliver"
	"github.com/errand/errand/internal/journal"
)

const (
	// Under a reply check, the last unchecked bytes of a partial are held back,
	// since they may be the start of something that the check would remove.
	heldBack   = 64
	checkEvery = 200 * time.Millisecond
	// decisive is how many bytes of an answer show that it is no call written as text.
	decisive = 256
	// draftKept is how long a draft outlives a run that was cut off, for the run that ends its turn.
	draftKept = time.Minute
)

// A draft is a turn's reply while it is being written. A nil draft shows nothing.
type draft struct {
	streams [2]*deliver.Stream // in the chat, and to the hook
	live    bool               // the model is asked for its text as it comes
	watched bool               // and somebody is shown that
	minimum int                // of characters that make a partial
	// holds reports whether text may yet turn out to be something that is not shown.
	holds func(text string) bool
	tell  func(step int, text string)                            // the followers
	check func(ctx context.Context, text string) (string, error) // or nil

	mu     sync.Mutex
	step   int
	said   string // in earlier steps
	text   string // of this step, as far as it has been passed on
	closed bool   // the attempt may pass on no more
}

// openDraft starts to show the turn's progress.
func (t *turn) openDraft() {
	if t.place.Parent != "" {
		return
	}
	address, key := t.msg.Chat, t.msg.Turn
	var typing func(context.Context) error
	var toChat, toHook deliver.Sink
	if route := t.Outbox.Routes[address.Platform]; t.msg.Ask == "" && t.msg.Firing == nil {
		if route.Typing != nil {
			typing = func(ctx context.Context) error { return route.Typing(ctx, address) }
		}
		if route.Partial != nil && t.Streaming {
			toChat = func(ctx context.Context, p deliver.Partial) error { return route.Partial(ctx, address, key, p) }
		}
	}
	if t.OnPartial != nil && t.Streaming {
		scope := *t.scope
		// The last partial may come after the turn, so only an erasure ends its writes. If that fence cannot be had, the turn's stays.
		if fence, err := deliver.Fence(t.ctx, t.Store, address); err == nil {
			scope.Fence = fence
		}
		toHook = func(ctx context.Context, p deliver.Partial) error { return t.OnPartial(ctx, &scope, key, p) }
	}
	followed := t.Followers.Followed(t.place.Key)
	if typing == nil && !t.Streaming && !followed {
		return
	}
	t.draft = &draft{
		streams: [2]*deliver.Stream{t.Outbox.Streams.Start(key, typing, toChat), t.Events.Streams.Start(key, nil, toHook)},
		live:    t.Streaming || followed, watched: toChat != nil || toHook != nil || followed, minimum: t.Outbox.Streams.MinChars, holds: t.mayNotBeShown,
		tell: func(step int, text string) { t.Followers.Text(t.place.Key, key, step, text) },
		said: t.log.Turn.Said, step: t.log.Turn.Steps + 1,
	}
	if t.CheckReply != nil {
		t.draft.check = t.check
	}
	t.drafts.Store(key, t.draft)
}

// startsLikeCall matches the ways in which a call that is written as text begins.
var startsLikeCall = regexp.MustCompile("^(?:```\\w*\\s*)?(?:[<{]|\\[(?:\\s*\\{|TOOL|\\w+\\()|[\\w.]+\\()")

// mayNotBeShown reports whether the start of an answer could be that of a call written as text, or of a silence.
func (t *turn) mayNotBeShown(text string) bool {
	text = strings.TrimSpace(text)
	if t.msg.Schema != nil || t.msg.Firing != nil && len(text) < 2*len(noReply) {
		return true
	}
	return len(t.offer.Tools) > 0 && startsLikeCall.MatchString(text)
}

// closeDraft ends the run's showing. A run that was cut off, as by /stop, leaves its draft to the next.
func (t *turn) closeDraft() {
	d, drafts, key := t.draft, &t.drafts, t.msg.Turn
	if d == nil {
		return
	}
	d.end("", false)
	if t.over {
		drafts.CompareAndDelete(key, d)
	} else {
		time.AfterFunc(draftKept, func() { drafts.CompareAndDelete(key, d) })
	}
}

// shown returns what the user has seen of the step that is being written, on this node.
func (t *turn) shown() string {
	found, ok := t.drafts.Load(t.msg.Turn)
	if !ok {
		return ""
	}
	d := found.(*draft)
	d.end("", false)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.step != t.log.Turn.Steps+1 || !d.watched {
		return ""
	}
	return strings.TrimSpace(d.text)
}

// stream returns the OnText of one attempt, which starts the step's text again. done must follow the attempt.
func (d *draft) stream(ctx context.Context) (onText func(string), done func()) {
	if d == nil || !d.live {
		return nil, func() {}
	}
	d.reset(false)
	ctx, cancel := context.WithCancel(ctx) // a provider that was abandoned may write on
	if d.check == nil {
		var decided atomic.Bool
		return func(text string) {
			if ctx.Err() == nil && (decided.Load() || !d.holds(text)) {
				decided.Store(len(text) > decisive)
				d.show(text)
			}
		}, cancel
	}
	var latest atomic.Pointer[string]
	written := make(chan struct{}, 1)
	var checker sync.WaitGroup
	checker.Go(func() { d.showChecked(ctx, written, &latest) })
	return func(text string) {
		latest.Store(&text)
		select {
		case written <- struct{}{}:
		default:
		}
	}, func() { cancel(); checker.Wait() }
}

// showChecked shows what the check leaves of the text so far, until it refuses any or ctx ends.
func (d *draft) showChecked(ctx context.Context, written <-chan struct{}, latest *atomic.Pointer[string]) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-written:
		}
		text := *latest.Load()
		if len(text) <= heldBack || d.holds(text) {
			continue
		}
		passed, err := d.check(ctx, text)
		if err != nil {
			return
		}
		settled := limit.Bytes(passed, max(len(passed)-heldBack, 0))
		d.show(strings.TrimRightFunc(settled, func(r rune) bool { return r > ' ' && r < utf8.RuneSelf })) // to the start of a word
		select {
		case <-ctx.Done():
		case <-time.After(checkEvery):
		}
	}
}

func (d *draft) show(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.text = text
		d.tell(d.step, text)
		d.publish()
	}
}

// publish needs d.mu.
func (d *draft) publish() {
	whole := journal.Paragraphs(d.said, d.text)
	for _, stream := range d.streams {
		stream.Update(d.step, whole)
	}
}

func (d *draft) reset(closed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.text, d.closed = "", closed
}

// clear forgets a step's text that is not to be kept.
func (d *draft) clear() {
	if d != nil {
		d.reset(true)
	}
}

// withdraw reports whether nothing of the attempt is showing, and if so sees to it that nothing will.
func (d *draft) withdraw() bool {
	if d == nil {
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watched && utf8.RuneCountInString(d.text) >= d.minimum {
		return false
	}
	d.text, d.closed = "", true
	return true
}

// settle moves on to the next step, after all that has been said.
func (d *draft) settle(said string, step int) {
	if d == nil || !d.live {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.said, d.text = said, ""
	if !d.holds(said) {
		d.publish()
	}
	d.step = step
}

// end ends the showing, with a last partial if the reply is an answer. Only the first call counts.
func (d *draft) end(reply string, isAnswer bool) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if !isAnswer {
		reply = ""
	}
	for _, stream := range d.streams {
		stream.End(d.step, reply)
	}
}
