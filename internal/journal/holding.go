package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// Holding declares what becomes of conversations.
func (ls *Logs) Holding() workspace.Holding {
	return workspace.Holding{
		// The rows of the last four go with their conversation's.
		Tables: []string{"conversations", "log", "summaries", "indexed", "postings", "hidden"},
		Reset: func(w *store.Write) {
			w.Exec(`DELETE FROM errand.log WHERE conversation IN (SELECT key FROM errand.conversations WHERE workspace = $1)`, w.Workspace)
			w.Exec(`DELETE FROM errand.conversations WHERE workspace = $1`, w.Workspace)
		},
		DeleteChat: ls.deleteChat,
		Export:     ls.export,
		Prune: func(ctx context.Context, u workspace.Upkeep) error {
			if u.Retention == 0 {
				return nil
			}
			return Expire(ctx, ls.store, u.Now.Add(-u.Retention).UnixMilli())
		},
	}
}

// Delete adds to w the statements that delete one conversation's log.
func Delete(w *store.Write, key string) {
	w.Exec(`DELETE FROM errand.log WHERE conversation = $1`, key)
	w.Exec(`DELETE FROM errand.conversations WHERE key = $1`, key)
}

func (ls *Logs) deleteChat(ctx context.Context, w *store.Write, of chat.Address) error {
	const family = `SELECT key FROM errand.conversations WHERE workspace = $1 AND (key = $2 OR parent = $2)`
	keys, err := store.List(ctx, ls.store, store.Column[string], family, w.Workspace, of.Conversation())
	for i := 0; i < len(keys) && err == nil; i++ {
		err = ls.DeleteFiles(ctx, w, keys[i])
	}
	w.Exec(`DELETE FROM errand.log WHERE conversation IN (`+family+`)`, w.Workspace, of.Conversation())
	w.Exec(`DELETE FROM errand.conversations WHERE key IN (`+family+`)`, w.Workspace, of.Conversation())
	return err
}

// DeleteFiles adds to w the statements that delete the files of a conversation's stored entries.
func (ls *Logs) DeleteFiles(ctx context.Context, w *store.Write, key string) error {
	for e, err := range All(ctx, ls.store, key) {
		if err != nil {
			return err
		}
		files.DeleteRefs(w, e.Files)
	}
	return nil
}

func (ls *Logs) export(ctx context.Context, to *workspace.Archive) error {
	keys, err := store.List(ctx, ls.store, store.Column[string], `SELECT key FROM errand.conversations WHERE workspace = $1 ORDER BY key`, to.Workspace)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = ls.exportLog(ctx, to, fmt.Sprintf("conversations/%d.jsonl", i+1), keys[i])
	}
	return err
}

func (ls *Logs) exportLog(ctx context.Context, to *workspace.Archive, name, key string) error {
	var address []byte
	found, err := ls.store.Get(ctx, store.Select(`SELECT address FROM errand.conversations WHERE key = $1`, key).To(&address))
	if !found || err != nil {
		return err
	}
	if _, err := to.Create(name); err != nil {
		return err
	}
	if err := to.Line(jsontext.Value(address)); err != nil {
		return err
	}
	for entry, err := range All(ctx, ls.store, key) {
		// The system prompt, the profile, a provider's own fields and its errors are the operator's.
		entry.Opaque, entry.Failure = model.Opaque{}, ""
		if err == nil && entry.Kind != Prompt && entry.Kind != Chosen {
			err = to.Line(struct {
				At time.Time `json:"at"`
				Entry
			}{time.UnixMilli(entry.At).UTC(), entry})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
