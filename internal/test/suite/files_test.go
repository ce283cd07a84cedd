package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// A faultyBucket calls its fault, if one is set, before it stores or reads content.
type faultyBucket struct {
	objects sync.Map
	fault   atomic.Pointer[func(content string) error]
}

func (b *faultyBucket) meet(content string) error {
	if fault := b.fault.Load(); fault != nil {
		return (*fault)(content)
	}
	return nil
}

func (b *faultyBucket) Put(_ context.Context, key string, data []byte) error {
	err := b.meet(string(data))
	if err == nil {
		b.objects.Store(key, string(data))
	}
	return err
}

func (b *faultyBucket) Get(_ context.Context, key string) ([]byte, error) {
	content, found := b.objects.Load(key)
	if !found {
		return nil, fs.ErrNotExist
	}
	return []byte(content.(string)), b.meet(content.(string))
}

func (b *faultyBucket) Delete(_ context.Context, key string) error { b.objects.Delete(key); return nil }

func (b *faultyBucket) size() (n int) {
	for range b.objects.Range {
		n++
	}
	return n
}

func TestFilesThatCannotBeFetchedShareAMinuteAndComeBack(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		b, hung := &faultyBucket{}, newGate()
		defer hung.open()
		cfg.Bucket, cfg.Logger = b, slog.New(slog.DiscardHandler)
		w := start(t, cfg)
		w.chat(with(attached("a.txt", "hangs"), attached("b.txt", "hangs"), attached("c.txt", "fails"), attached("d.txt", "works")))
		b.fault.Store(new(func(content string) error {
			if content == "hangs" {
				<-hung.opened
			}
			return map[string]error{"fails": errors.New("archived")}[content]
		}))
		w.model.Then(say("ok"))
		w.Post(from("ann", "more"))
		equal(t, w.Advance(61*time.Second), "ok")
		equal(t, strings.Count(w.prompt(), "could not be fetched"), 3)
		has(t, w.prompt(), "works")

		for _, content := range []string{"hangs", "fails"} {
			m := with(attached("e.txt", "works"), attached("f.txt", content))
			m.Platform = errandtest.Platform
			is(t, w.Agent().HandleMessage(t.Context(), m), errand.ErrUnavailable)
		}
		equal(t, count(t, w.Agent(), "files"), 4)

		b.fault.Store(nil)
		lacks(t, w.chat(from("ann", "more")), "could not be fetched")
		ok(t, w.Agent().Erase(t.Context(), chatOf("ann")))
		equal(t, b.size(), 0)
	})
}

func TestARefusedMessageLeavesNoFile(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		large := strings.Repeat("\x00", 600<<10)
		m := with(attached("a", large), attached("b", large))
		m.ID, m.Platform = "1", errandtest.Platform
		w := start(t, cfg)
		w.chat(m)
		ok(t, w.Agent().HandleMessage(t.Context(), m)) // a redelivery
		equal(t, fmt.Sprint(count(t, w.Agent(), "files"), count(t, w.Agent(), "staged")), "2 0")
	})
}

func TestAnErasureBetweenAMessagesFilesLeavesNone(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		b := &faultyBucket{}
		cfg.Bucket = b
		w := start(t, cfg)
		b.fault.Store(new(func(content string) error {
			if content == "second" {
				return w.Agent().Erase(t.Context(), chatOf("ann"))
			}
			return nil
		}))
		m := with(attached("a.txt", "first"), attached("b.txt", "second"))
		m.Platform = errandtest.Platform
		is(t, w.Agent().HandleMessage(t.Context(), m), errand.ErrUnavailable)
		equal(t, fmt.Sprint(count(t, w.Agent(), "files"), count(t, w.Agent(), "staged")), "0 0")
	})
}

func TestAWorkspacesFilesHaveALimit(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Limits.Files, cfg.Limits.WorkspaceBytes = 2, 10
		w, ctx := start(t, cfg), t.Context()
		files, ann := w.Agent().Env().Files, chatOf("ann")
		ok(t, files.Put(ctx, ann.FilePath("a"), "", []byte("123456")))
		ok(t, files.Put(ctx, ann.FilePath("a"), "", []byte("1234567")))
		overLimit(t, files.Put(ctx, ann.FilePath("b"), "", []byte("1234")), "WorkspaceBytes")
		overLimit(t, errorOf(w.Agent().Ask(ctx, with(attached("b", "1"), attached("c", "1")))), "Files")
		has(t, w.use("ann", "artifact_create", `{"filename":"b","content":"1234"}`), "Error: ", "WorkspaceBytes")
		ok(t, files.Put(ctx, chatOf("bob").FilePath("b"), "", []byte("1234")))
		ok(t, files.Put(ctx, "/own/b", "", []byte("more than ten bytes")))
	})
}

func TestFilesThatArriveTogetherCannotPassALimit(t *testing.T) {
	for name, limits := range map[string]errand.Limits{"Files": {Files: 3}, "WorkspaceBytes": {WorkspaceBytes: 30}} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, cfg errand.Config) {
				const senders = 8
				var uploading, sending sync.WaitGroup
				uploading.Add(senders)
				b := &faultyBucket{} // each has seen room before any is stored
				b.fault.Store(new(func(string) error { uploading.Done(); uploading.Wait(); return nil }))
				cfg.Limits, cfg.Bucket = limits, b
				agent, errs := start(t, cfg).Agent(), make([]error, senders)
				for i := range errs {
					sending.Go(func() {
						errs[i] = agent.Env().Files.Put(t.Context(), chatOf("ann").FilePath(fmt.Sprint(i)), "", make([]byte, 10))
					})
				}
				sending.Wait()
				for _, err := range slices.DeleteFunc(errs, func(err error) bool { return err == nil }) {
					overLimit(t, err, name)
				}
				equal(t, count(t, agent, "files"), 3)
			})
		})
	}
}

func TestACopyForTheModelNeedsRoomToo(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		b := &faultyBucket{}
		cfg.Limits.Files, cfg.Bucket = 2, b
		cfg.Readers = []errand.Reader{{Types: []string{".srt"}, Read: func(context.Context, model.Attachment) (string, error) { return "the copy", nil }}}
		w := start(t, cfg)
		b.fault.Store(new(func(content string) error {
			if content == "the copy" { // another file takes the last room meanwhile
				return w.Agent().Env().Files.Put(t.Context(), chatOf("ann").FilePath("other"), "", nil)
			}
			return nil
		}))
		has(t, w.chat(with(attached("a.srt", "1"))), `[Attached file "a.srt"`)
		equal(t, count(t, w.Agent(), "files"), 2)

		ok(t, w.Agent().Env().Files.Delete(t.Context(), chatOf("ann").FilePath("other")))
		has(t, w.chat(with(attached("b.srt", "2"))), "the user's is full")
		equal(t, count(t, w.Agent(), "files"), 2)
	})
}

func TestAnArtifactOfFormat1GoesWithItsChat(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w, ann, ctx := start(t, cfg), chatOf("ann"), t.Context()
		w.use("ann", "artifact_create", `{"filename":" gone.md","content":"x"}`)
		w.use("ann", "artifact_create", `{"filename":"replaced.md","content":"x"}`)
		s := storeOf(t, w.Agent())
		ok(t, s.Exec(ctx, `UPDATE errand.files SET conversation = ''`))
		ok(t, s.Exec(ctx, `UPDATE errand.files SET at = at + 60000 WHERE path = $1`, []byte(ann.FilePath("replaced.md"))))
		ok(t, w.Agent().Conversations().Delete(ctx, ann))
		is(t, errorOf(w.Agent().Env().Files.Get(ctx, ann.FilePath("gone.md"))), fs.ErrNotExist)
		ok(t, errorOf(w.Agent().Env().Files.Get(ctx, ann.FilePath("replaced.md"))))
	})
}

func TestAnArtifactGoesWithTheChatThatLastMadeIt(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w, ann := start(t, cfg), chatOf("ann")
		for _, made := range [][2]string{{"work", "gone.md"}, {"work", "redone.md"}, {"home", "redone.md"}} {
			w.model.Then(call("artifact_create", `{"filename":"`+made[1]+`","content":"x"}`), say("done"))
			w.SayMessage(errand.Message{UserID: "ann", ChatID: made[0], Text: "write"})
		}
		ann.ChatID = "work"
		ok(t, w.Agent().Conversations().Delete(t.Context(), ann))
		is(t, errorOf(w.Agent().Env().Files.Get(t.Context(), ann.FilePath("gone.md"))), fs.ErrNotExist)
		ok(t, errorOf(w.Agent().Env().Files.Get(t.Context(), ann.FilePath("redone.md"))))
	})
}

func TestFilesOnTheirWayToAModelAreBounded(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		var held atomic.Int64
		cfg.Limits.BytesInFlight = 1 << 20
		cfg.Provider = errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			size := int64(len(req.Messages[0].Attachments[0].Data))
			defer held.Add(-size)
			if now := held.Add(size); now > 1<<20/3 {
				t.Errorf("requests hold %d bytes of files, want at most a third of the limit", now)
			}
			time.Sleep(time.Second)
			return say("ok")(ctx, req)
		})
		w := start(t, cfg)
		// A channel's reservation keeps out other uploads, and holds up no turn.
		defer must(w.Agent().Reserve(t.Context(), 20<<20))()
		is(t, errorOf(w.Agent().Reserve(t.Context(), 100<<10)), errand.ErrBusy)
		for i := range 30 {
			w.Post(errand.Message{UserID: fmt.Sprint(i), Attachments: []errand.Attachment{attached("a.pdf", "%PDF-"+strings.Repeat("x", 100<<10))}})
		}
		w.Advance(time.Minute)
		equal(t, len(w.Messenger.Replies()), 30)
	})
}
