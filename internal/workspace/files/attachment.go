package files

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

const (
	// maxTogether is how many bytes of several files may share their message's write.
	maxTogether = 512 << 10
	// stagedFor is far longer than any message takes to follow its files.
	stagedFor = time.Hour
)

var errUnstaged = fmt.Errorf("%w: the workspace was erased while the message's files were being stored", errandtype.ErrUnavailable)

// describe decides where a message's file goes, and how it will be shown.
func describe(workspace string, file model.Attachment) (Ref, row) {
	name := strings.Map(func(r rune) rune {
		if unsafeInName(r) {
			return '_'
		}
		return r
	}, limit.Bytes(strings.ToValidUTF8(file.Name, "_"), 255))
	if CheckName(name) != nil {
		name = "file"
	}
	ref := Ref{Name: name, Path: workspace + "/attachments/" + rand.Text() + "/" + name, ContentType: file.ContentType, Size: len(file.Data)}

	// Providers refuse a file whose stated type is wrong, so the content decides.
	switch actual := sniff(file.Data); actual {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		ref.ContentType, ref.Form = actual, Media
		ref.Decoded, ref.Note = judgeImage(file.Data)
	case "application/pdf":
		ref.ContentType, ref.Form = actual, Media
	default:
		if charset, isText := charsetOf(file.Data); isText {
			ref.Form, ref.Charset = Text, charset
		}
		if ref.ContentType == "" || len(ref.ContentType) > 255 {
			ref.ContentType = DetectType(name, file.Data)
		}
	}
	return ref, row{path: ref.Path, contentType: ref.ContentType, data: file.Data, expires: true}
}

// sniff also knows a PDF that a web server has put a blank line or a byte order mark before.
func sniff(data []byte) string {
	if bytes.HasPrefix(bytes.TrimLeft(data, "\uFEFF \t\r\n"), []byte("%PDF-")) {
		return "application/pdf"
	}
	return http.DetectContentType(data)
}

// Attach adds to w the statements that store one file of a message in w's workspace.
func (f *Files) Attach(ctx context.Context, w *store.Write, file model.Attachment) (Ref, error) {
	ref, r := describe(w.Workspace, file)
	return ref, f.put(ctx, w, r)
}

// AttachToResult is Attach for an image that a tool returned. The result is
// recorded even if the image then finds no room.
func (f *Files) AttachToResult(ctx context.Context, w *store.Write, image model.Attachment) (Ref, error) {
	ref, r := describe(w.Workspace, image)
	r.optional = true
	return ref, f.put(ctx, w, r)
}

// Receive stores the files, of checked size, of a message whose write is w. It calls
// commit, which completes and commits w. Large files go ahead in writes of their own, so that no
// write keeps others waiting for long. They are staged until w commits: a refusal
// deletes them at once, and after a crash upkeep does.
func (f *Files) Receive(ctx context.Context, w *store.Write, attached []model.Attachment, commit func([]Ref) error) (err error) {
	if len(attached) == 0 {
		return commit(nil)
	}
	refs, rows := make([]Ref, len(attached)), make([]row, len(attached))
	for i, file := range attached {
		refs[i], rows[i] = describe(w.Workspace, file)
	}
	if err := f.checkRoom(ctx, rows...); err != nil {
		return err
	}
	var staged []string
	defer func() {
		if err != nil {
			_ = f.unstage(ctx, staged) // upkeep tries again
		}
	}()
	together := 0
	for _, r := range rows {
		// What is in a bucket is always staged, so that an erasure finds it.
		if f.Bucket == nil && (len(rows) == 1 || together+len(r.data) <= maxTogether) {
			together += len(r.data)
			err = f.write(ctx, w, r)
		} else {
			staged = append(staged, r.path)
			err = f.stage(ctx, w, r)
		}
		if err != nil {
			return err
		}
	}
	Fit(refs)
	return commit(refs)
}

func (f *Files) stage(ctx context.Context, message *store.Write, r row) error {
	w := &store.Write{Workspace: message.Workspace}
	w.Exec(`INSERT INTO errand.staged (path, due) VALUES ($1, $2)`, []byte(r.path), time.Now().Add(stagedFor).UnixMilli())
	if err := f.write(ctx, w, r); err != nil {
		return err
	}
	message.Require(errUnstaged, `DELETE FROM errand.staged WHERE path = $1`, []byte(r.path))
	return f.Store.Commit(ctx, w)
}

// unstage deletes those of the files that are still staged. A message whose
// commit has an unknown outcome so either keeps its files, or is refused.
func (f *Files) unstage(ctx context.Context, paths []string) error {
	for _, path := range paths {
		w := &store.Write{Workspace: Owner(path)}
		w.Require(errKept, `DELETE FROM errand.staged WHERE path = $1`, []byte(path))
		Delete(w, path)
		if err := f.Store.Commit(ctx, w); err != nil && !errors.Is(err, errKept) {
			return err
		}
	}
	return nil
}

var errKept = errors.New("the file is not staged")

func (f *Files) pruneStaged(ctx context.Context, now time.Time) error {
	for {
		paths, err := store.List(ctx, f.Store, store.Column[string], `SELECT path FROM errand.staged WHERE due <= $1 LIMIT 100`, now.UnixMilli())
		if len(paths) == 0 || err != nil {
			return err
		}
		if err := f.unstage(ctx, paths); err != nil {
			return err
		}
	}
}
