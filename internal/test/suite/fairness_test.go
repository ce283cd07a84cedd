package suite

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

func TestNeitherTasksNorOneUserTakeEveryPlace(t *testing.T) {
	const crowd = 40
	for name, fill := range map[string]func(w *world, i int){
		"tasks": func(w *world, i int) {
			must(w.Agent().Tasks().Schedule(w.t.Context(), chatOf(fmt.Sprint(i)), errand.TaskSpec{Description: "slow", Delay: time.Second}))
		},
		"one user": func(w *world, i int) { w.Post(errand.Message{UserID: "hog", ChatID: fmt.Sprint(i), Text: "slow"}) },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, cfg errand.Config) {
				slow := newGate()
				var crowded atomic.Bool
				cfg.Limits.Turns = 4
				cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
					if crowded.Load() {
						return say("ok")(ctx, req)
					}
					return slow.before(say("done"))(ctx, req)
				})
				w := start(t, cfg)
				for i := range crowd {
					fill(w, i)
				}
				w.Wait("three slow turns", func() bool { return len(slow.entered) == 3 })
				crowded.Store(true)
				w.Post(from("ann", "quick"))
				w.Wait("ann's reply", func() bool { return len(w.Messenger.Replies()) > 0 })
				equal(t, w.Messenger.Replies()[0].UserID, "ann")
				slow.open()
				w.Wait("every reply", func() bool { return len(w.Messenger.Replies()) == crowd+1 })
			})
		})
	}
}

func TestAnErasedChatIsNoLongerBusy(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		slow := newGate()
		cfg.Provider, cfg.Limits.BusyChats = slow.before(say("ok")), 1
		w := start(t, cfg)
		defer slow.open()
		for chat := range 5 {
			ok(t, w.Agent().HandleMessage(t.Context(), errand.Message{Platform: errandtest.Platform, UserID: "ann", ChatID: fmt.Sprint(chat), Text: "hello"}))
			<-slow.entered
			ok(t, w.Agent().Commands().Reset(t.Context(), chatOf("ann")))
		}
	})
}
