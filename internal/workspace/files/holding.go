package files

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
)

// Holding declares what becomes of files. When one chat is deleted, its log, its
// feed and its artifacts each take their own with them.
func (f *Files) Holding() workspace.Holding {
	return workspace.Holding{
		Tables: []string{"files", "trash", "staged"},
		Reset: func(w *store.Write) {
			folder := w.Workspace + "/"
			removeUnder(w, folder)
			w.Exec(`DELETE FROM errand.staged WHERE path >= $1 AND path < $2`, []byte(folder), store.PrefixEnd(folder))
		},
		Export: f.export, Prune: f.prune, Purge: f.emptyTrash,
	}
}

// prune deletes the files of messages that never came, or are past the retention.
func (f *Files) prune(ctx context.Context, u workspace.Upkeep) error {
	if err := f.pruneStaged(ctx, u.Now); err != nil {
		return err
	}
	if u.Retention > 0 {
		err := u.Repeat(ctx, func(w *store.Write, more *bool) {
			remove(w, `path IN (SELECT path FROM errand.files WHERE expires = 1 AND at < $1 ORDER BY at, path LIMIT 20)`, u.Now.Add(-u.Retention).UnixMilli())
			w.Statements[len(w.Statements)-1].Changed = more
		})
		if err != nil {
			return err
		}
	}
	return f.emptyTrash(ctx)
}

func (f *Files) export(ctx context.Context, to *workspace.Archive) error {
	for info, err := range f.All(ctx, to.Workspace+"/") {
		if err == nil {
			err = f.exportFile(ctx, to, info.Path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *Files) exportFile(ctx context.Context, to *workspace.Archive, path string) error {
	_, data, err := f.Get(ctx, path)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(path, to.Workspace+"/")
	if !fs.ValidPath(name) || strings.ContainsAny(name, `\:`) { // it could leave the folder that it is unpacked in
		name = "_" + url.QueryEscape(name)
	}
	w, err := to.Create("files/" + name)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
