package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/store/sqlite"
)

var (
	errDown = errors.New("down")
	ann     = chat.Address{Platform: "p", UserID: "ann", ChatID: "main"}
)

// A post is an outbox on SQLite and a fake clock. It has no hooks.
type post struct {
	*Outbox
	t *testing.T

	mu      sync.Mutex
	refusal func(*Letter) error
	arrived []string
}

func onPost(t *testing.T, test func(t *testing.T, p *post)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s, logger := store.New(), slog.New(slog.DiscardHandler)
		lanes := queue.New(s, &queue.Bus{Store: s}, logger, 10)
		p := &post{t: t, Outbox: &Outbox{Store: s, Lanes: lanes, Streams: &Streams{}, Logger: logger}}
		p.Routes = map[string]Route{"p": {Reply: p.receive}}
		lanes.Handle(queue.Outbox, p.Work)
		lanes.Handle(queue.Hooks, (&Events{Lanes: lanes, Logger: logger}).Work)
		p.ok(s.Open(t.Context(), sqlite.Folder(t.TempDir()), logger))
		ctx, stop := context.WithCancel(t.Context())
		var dispatcher sync.WaitGroup
		dispatcher.Go(func() { lanes.Dispatch(ctx, time.Hour) })
		defer func() {
			stop()
			dispatcher.Wait()
			_ = lanes.Shutdown(ctx)
			p.ok(s.Close())
		}()
		test(t, p)
	})
}

func (p *post) receive(_ context.Context, letter *Letter) error {
	p.mu.Lock()
	refusal := p.refusal
	p.mu.Unlock()
	if refusal != nil {
		if err := refusal(letter); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrived = append(p.arrived, letter.Text)
	return nil
}

func (p *post) refuse(f func(*Letter) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = f
}

func (p *post) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *post) commit(build func(w *store.Write)) {
	p.t.Helper()
	w := &store.Write{Workspace: ann.Workspace()}
	build(w)
	p.ok(p.Store.Commit(p.t.Context(), w))
	synctest.Wait()
}

// send queues letters whose key is their text.
func (p *post) send(to chat.Address, texts ...string) {
	for _, text := range texts {
		p.commit(func(w *store.Write) { p.Reply(w, Letter{To: to, Key: text, Text: text}) })
	}
}

func (p *post) push(key string, payload []byte) {
	p.commit(func(w *store.Write) {
		p.Lanes.Push(w, key, &queue.Item{ID: "raw", Workspace: ann.Workspace(), Payload: payload}, queue.PushOptions{})
	})
}

func (p *post) expectAfter(d time.Duration, want string) {
	p.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if got := fmt.Sprint(p.arrived); got != want {
		p.t.Fatalf("%s arrived, want %s", got, want)
	}
}

func (p *post) stuck() []Stuck {
	stuck, err := p.Stuck(p.t.Context(), "", 10)
	p.ok(err)
	return stuck
}

func TestLettersThatFormat1QueuedComeFirst(t *testing.T) {
	onPost(t, func(_ *testing.T, p *post) {
		p.refuse(func(l *Letter) error {
			if l.Text == "old" {
				return errDown
			}
			return nil
		})
		p.push(queue.Outbox.Key(ann.Destination()), codec.Encode(Letter{To: ann, Text: "old"}))
		p.send(ann, "1", "2")
		p.send(chat.Address{Platform: "p", UserID: "bob", ChatID: "main"}, "bob's")
		p.expectAfter(time.Minute, "[bob's]")
		p.refuse(nil)
		p.expectAfter(2*time.Minute, "[bob's old 1 2]")
	})
}

func TestADamagedLetterIsGivenUp(t *testing.T) {
	onPost(t, func(t *testing.T, p *post) {
		p.push(laneOf(ann), []byte("{"))
		p.send(ann, "next")
		p.expectAfter(0, "[next]")
		if stuck := p.stuck(); len(stuck) != 1 || !stuck[0].GivenUp {
			t.Errorf("stuck are %+v, want the one given up", stuck)
		}
	})
}

func TestAnEventOfALaterReleaseIsKept(t *testing.T) {
	onPost(t, func(t *testing.T, p *post) {
		p.push(queue.Hooks.Key("a"), codec.Encode(Event{Kind: "OnSomethingNew"}))
		p.push(queue.Hooks.Key("b"), codec.Encode(Event{Kind: RunComplete}))
		p.push(queue.Hooks.Key("c"), []byte("{"))
		time.Sleep(2 * time.Minute)
		if left, err := p.Lanes.Count(t.Context(), queue.Hooks); left != 1 || err != nil {
			t.Errorf("%d events are left (%v), want only the unknown one", left, err)
		}
	})
}

func TestDropSucceedsOnlyIfTheLetterWillNotArrive(t *testing.T) {
	onPost(t, func(t *testing.T, p *post) {
		p.refuse(func(*Letter) error { return &Refusal{Err: errDown, Delay: time.Hour} })
		p.send(ann, "1", "2", "3")
		behind, err := p.Behind(t.Context(), "1", 10)
		if len(behind) != 2 || behind[0].Text != "2" || err != nil {
			t.Fatalf("behind the first are %+v (%v), want 2 and 3", behind, err)
		}
		p.ok(p.Drop(t.Context(), "1"))
		synctest.Wait()

		p.refuse(func(*Letter) error { time.Sleep(time.Second); return nil })
		p.ok(p.Retry(t.Context(), "2"))
		synctest.Wait()
		if err := p.Drop(t.Context(), "2"); !errors.Is(err, errandtype.ErrSending) {
			t.Errorf("during an attempt, Drop gave %v, want ErrSending", err)
		}
		p.expectAfter(2*time.Second, "[2 3]")
		if err := p.Drop(t.Context(), "2"); !errors.Is(err, errandtype.ErrNoDelivery) {
			t.Errorf("after the delivery, Drop gave %v, want ErrNoDelivery", err)
		}
	})
}

func TestALetterSaysWhenItWasGivenUpAndCanBeRetried(t *testing.T) {
	onPost(t, func(t *testing.T, p *post) {
		p.refuse(func(*Letter) error { time.Sleep(10 * time.Second); return &Refusal{Err: errDown, Permanent: true} })
		p.send(ann, "1")
		p.expectAfter(time.Minute, "[]")
		if stuck := p.stuck(); len(stuck) != 1 || stuck[0].Ended.Sub(stuck[0].Since) != 10*time.Second {
			t.Fatalf("stuck are %+v, want one that was given up after 10 s", stuck)
		}
		p.refuse(nil)
		p.ok(p.Retry(t.Context(), "1"))
		p.expectAfter(0, "[1]")
	})
}

func TestDeletingAChatEndsItsLettersAndHooksAndNoOthers(t *testing.T) {
	onPost(t, func(t *testing.T, p *post) {
		other := ann
		other.ChatID = "other"
		p.refuse(func(l *Letter) error { return &Refusal{Err: errDown, Permanent: l.Text[0] == 'x'} })
		p.send(ann, "x1", "1")
		p.send(other, "x2", "2")
		fenced := func(of chat.Address) func() error {
			fence, err := Fence(t.Context(), p.Store, of)
			p.ok(err)
			return func() error {
				w := &store.Write{Workspace: of.Workspace()}
				fence(w)
				return p.Store.Commit(t.Context(), w)
			}
		}
		before, elsewhere := fenced(ann), fenced(other)
		p.commit(func(w *store.Write) { p.ok(p.Holding().DeleteChat(t.Context(), w, ann)) })
		p.refuse(nil)
		p.expectAfter(time.Minute, "[2]")
		if stuck := p.stuck(); len(stuck) != 1 || stuck[0].Text != "x2" {
			t.Errorf("stuck are %+v, want only the other chat's", stuck)
		}
		if err := before(); !errors.Is(err, errandtype.ErrTurnOver) {
			t.Errorf("the write of a hook from before gave %v, want ErrTurnOver", err)
		}
		p.ok(errors.Join(elsewhere(), fenced(ann)()))
	})
}
