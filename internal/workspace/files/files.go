// Package files stores artifacts, attachments and the program's own files, in
// the database or in a bucket.
package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/store"
)

// maxPath is the longest path, in bytes. Postgres indexes no more than about 2,700.
const maxPath = 2400

// Files is the file store.
type Files struct {
	Store   *store.Store
	Bucket  errandtype.Bucket // may be nil
	Readers []errandtype.Reader
	Rooms   Rooms
	Logger  *slog.Logger
	// MaxBytes bounds a file, and the other two a workspace's files together.
	MaxBytes, MaxFiles, MaxTotal int
}

// Info describes a stored file.
type Info = errandtype.FileInfo

// A row is a file to store.
type row struct {
	path, contentType string
	data              []byte
	expires           bool   // with the retention, as a message does
	conversation      string // with which it is deleted, if any
	optional          bool   // it is left out if it loses a race for the last room, so that its write stands
}

// Put adds to w the statements that store or replace a file.
func (f *Files) Put(ctx context.Context, w *store.Write, name, contentType string, data []byte) error {
	return f.put(ctx, w, row{path: name, contentType: cmp.Or(contentType, DetectType(name, data)), data: data})
}

// PutArtifact is Put for a file that the model made in a chat. It is deleted
// with that chat, unless it has been replaced from elsewhere.
func (f *Files) PutArtifact(ctx context.Context, w *store.Write, in chat.Address, name string, data []byte) error {
	return f.put(ctx, w, row{path: in.Workspace() + "/" + name, contentType: DetectType(name, data), data: data, conversation: in.Conversation()})
}

func (f *Files) put(ctx context.Context, w *store.Write, r row) error {
	if r.path == "" || len(r.path) > maxPath || !utf8.ValidString(r.path) {
		return fmt.Errorf("a file's path must be 1 to %d bytes of UTF-8: %w", maxPath, fs.ErrInvalid)
	}
	if err := f.CheckSize(r.data); err != nil {
		return err
	}
	if err := f.checkRoom(ctx, r); err != nil {
		return err
	}
	return f.write(ctx, w, r)
}

// write adds to w the statements that store a file. They test the limits where no
// other write of the workspace can come between.
func (f *Files) write(ctx context.Context, w *store.Write, r row) (err error) {
	object, inline := "", r.data
	if f.Bucket != nil {
		object, err = f.upload(ctx, w, r.data)
		if err != nil {
			return err
		}
		inline = nil
	}
	trash(w, `path = $1`, []byte(r.path))
	insert := func(data []byte) {
		w.Exec(`INSERT INTO errand.files (path, type, size, at, expires, object, data, conversation) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (path) DO UPDATE SET type = $2, size = $3, at = $4, expires = $5, object = $6, data = excluded.data, conversation = $8`,
			[]byte(r.path), []byte(r.contentType), len(r.data), time.Now().UnixMilli(), store.Flag(r.expires), object, data, r.conversation)
	}
	from, to, limited := folderOf(r.path)
	switch {
	case !limited:
		insert(inline)
	case r.optional:
		insert(inline)
		remove(w, `path = $1 AND (`+countInFolder+` > $4 OR `+sizeInFolder+` > $5)`, []byte(r.path), from, to, f.MaxFiles, f.MaxTotal)
	default: // a requirement rewrites the row, so the content comes last
		insert(nil)
		w.Require(f.tooMany(), `UPDATE errand.files SET at = at WHERE path = $1 AND `+countInFolder+` <= $4`, []byte(r.path), from, to, f.MaxFiles)
		w.Require(f.tooMuch(), `UPDATE errand.files SET data = $5 WHERE path = $1 AND `+sizeInFolder+` <= $4`, []byte(r.path), from, to, f.MaxTotal, inline)
	}
	return nil
}

// Get returns a file, or an error that is fs.ErrNotExist.
func (f *Files) Get(ctx context.Context, name string) (info Info, data []byte, err error) {
	var at int64
	var object string
	found, err := f.Store.Get(ctx, store.Select(`SELECT type, size, at, object, data FROM errand.files WHERE path = $1`, []byte(name)).
		To(&info.ContentType, &info.Size, &at, &object, &data))
	switch {
	case err != nil:
	case !found:
		err = fmt.Errorf("file %q: %w", name, fs.ErrNotExist)
	case object != "" && f.Bucket == nil:
		err = errNoBucket
	case object != "":
		data, err = f.download(ctx, object)
	}
	info.Path, info.Modified = name, time.UnixMilli(at)
	return info, data, err
}

// All yields the files under prefix, in order.
func (f *Files) All(ctx context.Context, prefix string) iter.Seq2[Info, error] {
	return store.Pages(200, func(last Info, n int) ([]Info, error) {
		return store.List(ctx, f.Store, scanInfo, `SELECT path, type, size, at FROM errand.files WHERE path >= $1 AND path < $2 ORDER BY path LIMIT $3`,
			store.PageStart(prefix, last.Path), store.PrefixEnd(prefix), n)
	})
}

func scanInfo(info *Info, r store.Row) error {
	var at int64
	err := r.Scan(&info.Path, &info.ContentType, &info.Size, &at)
	info.Modified = time.UnixMilli(at)
	return err
}

// Delete adds to w the statements that delete a file, if it exists.
func Delete(w *store.Write, name string) { remove(w, `path = $1`, []byte(name)) }

// DeleteRefs adds to w the statements that delete messages' files, and the copies made of them.
func DeleteRefs(w *store.Write, refs []Ref) {
	for _, ref := range refs {
		removeUnder(w, ref.Path)
	}
}

// DeleteArtifacts adds to w the statements that delete what PutArtifact stored for a chat.
func DeleteArtifacts(w *store.Write, of chat.Address) {
	remove(w, `conversation = $1 AND conversation <> ''`, of.Conversation())
}

// DeleteWritten adds to w the statements that delete a file of no chat, if it was last written between two Unix milliseconds.
func DeleteWritten(w *store.Write, name string, from, to int64) {
	remove(w, `path = $1 AND conversation = '' AND at BETWEEN $2 AND $3`, []byte(name), from, to)
}

func removeUnder(w *store.Write, prefix string) {
	remove(w, `path >= $1 AND path < $2`, []byte(prefix), store.PrefixEnd(prefix))
}

func remove(w *store.Write, where string, args ...any) {
	trash(w, where, args...)
	w.Exec(`DELETE FROM errand.files WHERE `+where, args...)
}

// DetectType guesses a content type from a file's name, or else its content.
func DetectType(name string, data []byte) string {
	if byName := mime.TypeByExtension(path.Ext(name)); byName != "" {
		return byName
	}
	return http.DetectContentType(data)
}

// CheckName refuses anything but a plain file name.
func CheckName(name string) error {
	if strings.Trim(name, ". ") == "" || len(name) > 255 || !utf8.ValidString(name) || strings.ContainsFunc(name, unsafeInName) {
		return fmt.Errorf("a file name is 1 to 255 bytes, with no folder or control character in it: %w", fs.ErrInvalid)
	}
	return nil
}

func unsafeInName(r rune) bool {
	return r == '/' || r == '\\' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
